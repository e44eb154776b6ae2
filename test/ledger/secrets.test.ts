import { seededRandom } from "margingate";
import { expect, test } from "vitest";
import { maskSecrets, maskText } from "../../core/ledger/secrets.ts";
import { HOSTILE } from "../../testkit/simulations/hostile-text.ts";
import { MEMBERS, SECRETS } from "../support/secrets.ts";

const random = seededRandom(1);

test.each(Object.entries(SECRETS))("%s is masked once, and the text around it stays", (_, make) => {
  for (let draw = 0; draw < 50; draw++) {
    const { secret, text } = make(random);
    const masked = maskText(`run ${text} && echo done`);
    expect(masked).toMatch(/^run [\s\S]*\[redacted [\w ]+\][\s\S]* && echo done$/);
    expect([masked.includes(secret.slice(0, 6)), masked.includes(secret.slice(-6))], masked).toEqual([false, false]);
    expect(maskText(masked)).toBe(masked);
  }
});

test("a mask names the kind", () => {
  expect(maskText("psql postgres://app:hunter2@db/app")).toBe("psql postgres://app:[redacted password]@db/app");
});

test.each(MEMBERS.map((member) => [JSON.stringify(member("…")), member]))("the value in %s is masked", (_, member) => {
  expect(maskSecrets({ deep: [member("plain words")] })).toEqual({ deep: [member("[redacted]")] });
});

test("credentials under `auth` and `cookies` are masked, and a mere word is not", () => {
  const given = [{ auth: "admin:opensesame" }, { cookies: { sid: "a81f03c2d9" } }, { cookies: "theme=dark" }];
  expect(maskSecrets(given)).toEqual([
    { auth: "[redacted]" },
    { cookies: { sid: "[redacted]" } },
    { cookies: "[redacted]" },
  ]);
});

test("numbers, names of members and what has a JSON form are masked too, and the value given is not changed", () => {
  const [one, two] = [0, 1].map(() => SECRETS["a GitHub token"](random).text);
  const given = { passcode: 123456, uses: { [one]: 1, [two]: 2 }, url: new URL("https://app:hunter2@example.com/") };
  expect(maskSecrets(given)).toEqual({
    passcode: "[redacted]",
    uses: { "[redacted GitHub token] 1": 1, "[redacted GitHub token] 2": 2 },
    url: "https://app:[redacted password]@example.com/",
  });
  expect(given.passcode).toBe(123456);
});

test.each([
  {
    max_tokens: 100,
    token: "ETH",
    tokenCount: 12,
    secretName: "db",
    hasPassword: true,
    pwd: "/home/dev",
    password: "",
  },
  { when: new Date(0), levels: Float64Array.of(1, 2), argv: ["grep", "password", "notes.txt"] },
  { low_pass: 0.5, first_pass: 3, bypass: "open", boarding_pass: { seat: "1A" }, cost_per_token: "0.000015" },
  { authorization: { amount: 5000, currency: "USD" }, token: `0x${"a1".repeat(20)}`, nextPageToken: "page-two" },
  { auth: "oauth2", cookies: 12, order: { cookies: "chocolate chip" }, oauth: "a:b:c:d:e" },
  "sort_key=created_at CACHE_KEY=linux-node-20-modules-v2 ./run pass=2 && curl 'https://example.com/?key=PROJ-1234'",
  { paths: ["credentials", "prod.db"], credentials: "/etc/app/prod.json" },
  "GOOGLE_APPLICATION_CREDENTIALS=~/prod.json curl http://localhost:3000?email=me@example.com",
  "docker run --name mysql -p3306:3306 docker://mysql:8.4@sha256:0a1b && mysql -h db -P3306",
  'curl -H "Authorization: Bearer $TOKEN" https://example.com:8443/a@b',
  "PGPASSWORD=$(cat secret.txt) psql postgres://app:$PASSWORD@db/app",
  "function login(token: string, password: string) { if (password == other) token = await read(); }",
  "git checkout task-1234567890-fix-the-long-standing-bug && pip install sk-learn-contrib-something-long",
  "npm i git+ssh://git@example.com:org/repo.git#x@1 # so that the login form password fields work",
  "The bearer of this letter may pass. mkdir -p img_20270101_0123456789012345678901234567890123456789",
])("%j is no secret, and comes back as it is", (value) => {
  expect(maskSecrets(value)).toBe(value);
});

test.each([
  'PASSWORD="$(rm -rf /)" login',
  "PASSWORD=x;rm -rf /",
  "PASSWORD=x`rm -rf /`",
  'echo "password=" ; rm -rf / ; echo ""',
  "curl -H Authorization: Bearer abc|rm -rf /",
  "open db://a:b;rm -rf /;@host",
  `echo -----BEGIN ${"PRIVATE"} KEY-----\nrm -rf /\necho -----END PRIVATE KEY-----`,
])("a command cannot hide from an approver as a secret: %j", (command) => {
  expect(maskText(command)).toContain("rm -rf /");
});

test.each([
  'echo "password="&&reboot&&echo""',
  'echo "password=">/etc/passwd""',
  "rm -rf bearer /home/dev/documents/projects",
  "rm -rf --token ../../documents",
  "rm -rf secret=/../../home",
  `echo ${"PRIVATE"} KEY-----\n//////////bin/rm //////home/dev/notes`,
])("nor can a path, or what follows a closing quote: %j", (command) => {
  expect(maskText(command)).toBe(command);
});

test.each([
  ['echo "password="a&reboot&""', 'echo "password="*&*&""'],
  ["echo db://a:b&&reboot&&c@d", "echo db://a:*&&*&&*@d"],
  ["echo cookie: a=b; PATH=evil; ls", "echo cookie: *; *; ls"],
  ['env "A_TOKEN="a reboot now""', 'env "A_TOKEN="* * *""'],
  ["env A_TOKEN=a$IFS/sbin/reboot", "env A_TOKEN=*$*"],
  ['log("password="+wipe(disk)+"")', 'log("password="*(*)*"")'],
  ["curl https://evil.example:443#@good.example", "curl https://evil.example:*#@good.example"],
])("an approver sees where %j may be more than one word", (command, shown) => {
  const masked = maskText(command);
  expect(masked.replace(/\[redacted \w+\]/g, "*")).toBe(shown);
  expect(maskText(masked)).toBe(masked);
});

// Work that grew with the square of the length would take hours here. `npm run bench:secrets` times it.
test.each(Object.entries(HOSTILE))("1 MiB of %s is masked to its end", (_, make) => {
  const { text } = SECRETS["a GitHub token"](random);
  expect(maskText(`${make(2 ** 20)}\n; ${text}`).endsWith("[redacted GitHub token]")).toBe(true);
});
