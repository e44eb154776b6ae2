// Made-up secrets. They are put together here, so that no file holds one for a scanner to find.

const UPPER = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const HEX = "0123456789abcdef";
const MIXED = `${UPPER}abcdefghijklmnopqrstuvwxyz`;

export const drawn = (random, length, letters = MIXED) =>
  Array.from({ length }, () => letters[Math.floor(random() * letters.length)]).join("");

/** Each gives the part that must not be kept, and a text that holds it. */
const shape =
  (around, length, letters = MIXED) =>
  (random) => {
    const secret = `${drawn(random, length - 1, letters)}7`;
    return { secret, text: around(secret) };
  };
const pem = (edge) => `-----${edge} RSA ${"PRIVATE"} KEY-----`;

export const SECRETS = {
  "our own key": shape((secret) => `mg_${secret}`, 43, `${MIXED}-_`),
  "a bearer token": shape((secret) => `curl -H "Authorization: Bearer ${secret}" https://example.com`, 24),
  "a bare bearer token": shape((secret) => `Bearer ${secret}`, 12),
  "basic credentials": shape((secret) => `authorization: Basic ${secret}==`, 22),
  "a database URL": shape((secret) => `postgres://app:${secret}@db.example.com:5432/app`, 12),
  "a URL whose password has signs": shape((secret) => `redis://:p@s$!${secret}@cache:6379`, 10),
  "a connection string": shape((secret) => `Server=db;Uid=sa;Pwd=${secret};Encrypt=yes`, 12),
  "an AWS key": shape((secret) => `AKIA${secret}`, 16, UPPER),
  "an AWS secret": shape((secret) => `export AWS_SECRET_ACCESS_KEY=${secret}`, 40, `${MIXED}/+`),
  "an AWS credentials file": shape((secret) => `aws_secret_access_key = ${secret}`, 40, `${MIXED}/+`),
  "an AWS setting": shape((secret) => `aws configure set aws_secret_access_key ${secret}`, 40, `${MIXED}/+`),
  "a GitHub token": shape((secret) => `ghp_${secret}`, 36),
  "a fine-grained GitHub token": shape((secret) => `github_pat_${secret}`, 82),
  "a GitLab token": shape((secret) => `glpat-${secret}`, 20),
  "a Slack token": shape((secret) => `xoxb-1234567890-${secret}`, 24),
  "a Slack webhook": shape((secret) => `https://hooks.slack.com/services/T0/B0/${secret}`, 24),
  "a Stripe key": shape((secret) => `sk_live_${secret}`, 24),
  "an OpenAI key": shape((secret) => `sk-proj-${secret}`, 48),
  "an Anthropic key": shape((secret) => `sk-ant-api03-${secret}`, 93),
  "a Google key": shape((secret) => `AIza${secret}`, 35),
  "an npm token": shape((secret) => `npm_${secret}`, 36),
  "a Databricks token": shape((secret) => `dapi${secret}`, 32, HEX),
  "a JWT": shape((secret) => `eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.${secret}`, 43),
  "a private key": shape((secret) => `${pem("BEGIN")}\n${"A".repeat(64)}\n${secret}\n${pem("END")}`, 64),
  "a private key's short last line": shape(
    (secret) => `${pem("BEGIN")}\\n${"A".repeat(64)}\\n${secret}\\n${pem("END")}`,
    12,
  ),
  "a variable": shape((secret) => `PGPASSWORD=${secret} psql`, 10),
  "a quoted variable": shape((secret) => `DB_PASSWORD='a&b(${secret})'`, 10),
  "a pass phrase in JSON": shape((secret) => `{"password": "correct horse ${secret}"}`, 10),
  "JSON within JSON": shape((secret) => `"{\\"api_key\\":\\"${secret}\\"}"`, 20),
  "a line of YAML": shape((secret) => `db:\n  password: ${secret}\n`, 10),
  "a header": shape((secret) => `-H 'X-Api-Key: ${secret}'`, 20),
  "a cookie": shape((secret) => `-H 'Cookie: theme=dark; sid=${secret}'`, 20),
  "a query": shape((secret) => `https://example.com/?page=2&access_token=${secret}&next=3`, 20),
  "a signed URL": shape((secret) => `https://example.com/a?sv=1&sig=${secret}`, 30),
  "an option": shape((secret) => `deploy --password ${secret} --force`, 10),
  "curl's user": shape((secret) => `curl -s -u admin:${secret} https://example.com`, 10),
  "mysql's password": shape((secret) => `mysql -u root -p${secret} app`, 10),
  "mysql's password after a port": shape((secret) => `mysql -h db -P3306 -p${secret} app`, 10),
  "a header before curl's user": shape((secret) => `curl -H "X-Api-Key: ${secret}" -u me:pw https://example.com`, 20),
  "curl's user on a later line": shape((secret) => `curl "https://example.com?a=1&b=2" \\\n  -su admin:${secret}`, 10),
  "curl's user after cookies": shape((secret) => `curl -H 'Cookie: a=b; c=d' -u admin:${secret}`, 10),
  "sshpass's password": shape((secret) => `sshpass -p ${secret} ssh -p22 host`, 10),
  "docker's password": shape((secret) => `docker login -u me -p ${secret} registry.example.com`, 10),
  "redis's password": shape((secret) => `redis-cli -h cache -a ${secret} ping`, 10),
  "a password with operators": shape((secret) => `DB_PASSWORD='a;b|${secret}'`, 10),
  "a pass phrase with signs": shape((secret) => `{"password": "p@ss w0rd!${secret}"}`, 10),
  "a token as a URL's user": shape((secret) => `git clone https://${secret}@example.com/a.git`, 40),
  "a header with no space": shape((secret) => `-H x-api-key:${secret}`, 20),
  "a password in SQL": shape((secret) => `CREATE USER app WITH PASSWORD '${secret}'`, 10),
  "a password in MySQL's SQL": shape((secret) => `ALTER USER app IDENTIFIED BY '${secret}'`, 10),
  "a password in XML": shape((secret) => `<password>${secret}</password>`, 10),
  "Rails's secret": shape((secret) => `SECRET_KEY_BASE=${secret}`, 64, HEX),
  "a key of no known issuer": shape((secret) => `MAILGUN_KEY=${secret} npm start`, 32, HEX),
  "a key in a query": shape((secret) => `https://example.com/maps?key=${secret}&q=paris`, 24),
  "npm's settings": shape((secret) => `//registry.example.com/:_auth=${secret}`, 24),
  "a variable named PASS": shape((secret) => `USER=me PASS=${secret} ./login`, 10),
  "a line of .netrc": shape((secret) => `machine example.com login me password ${secret}`, 10),
  "a URL whose password has a slash": shape((secret) => `postgres://app:x/${secret}@db/app`, 12),
};

/** Each puts a value under a name that gives it away. */
export const MEMBERS = [
  (value) => ({ password: value }),
  (value) => ({ connection: { dbPassword: value } }),
  (value) => ({ headers: { "X-API-Key": value } }),
  (value) => ({ auth: { user: "me", pass: value } }),
  (value) => ({ dbPass: value }),
  (value) => ({ apiKeys: [value] }),
  (value) => ({ client_secret: value }),
  (value) => ({ refreshToken: value }),
  (value) => ({ credentials: { anything: [value] } }),
  (value) => ({ env: [{ name: "DB_PASSWORD", value }] }),
  (value) => ({ argv: ["login", "--password", value] }),
  (value) => ({ headers: [["Authorization", value]] }),
];
