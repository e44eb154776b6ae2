// What secrets look like, from their issuers' documentation.
//
// Two rules hold for every pattern. It takes linear time, since it either cannot start inside a run of its own characters,
// or looks only a bounded way ahead before it fails. And what it hides holds nothing that a shell would run, or an agent
// could keep a command from an approver by dressing it up as a password.

const raw = String.raw;

/** The start of a word, which may follow an escape such as `\n` or `%20`. */
const START = raw`(?:(?<![A-Za-z0-9+])|(?<=\\[nrt]|%[0-9A-F]{2}))`;
const LINE_BREAK = raw`(?:\s|\\[nr]){1,40}`;
const BASE64 = "[A-Za-z0-9+/=]";

/** By kind: the pattern of the secret itself. */
export const TOKENS: Record<string, string> = {
  "margingate key": raw`(?<![iI])mg_[\w-]{43,}`,
  "AWS key": `${START}(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9+])`,
  "GitHub token": raw`gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}`,
  "GitLab token": raw`gl(?:pat|dt|rt|ptt)-[\w.-]{20,}`,
  "Slack token": raw`(?:xox[abeprs]|xapp)-\d[\w-]{9,}`,
  "Stripe key": "[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
  "webhook secret": `whsec_${BASE64}{20,}`,
  // A name such as "sk-learn-notes-for-the-team" has no digit or capital.
  "API key": raw`${START}sk-(?=[\w-]{0,40}[0-9A-Z])[\w-]{20,}`,
  "Google key": raw`${START}AIza[\w-]{35,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}`,
  "npm token": "npm_[A-Za-z0-9]{36,}",
  "PyPI token": raw`pypi-AgE[\w-]{40,}`,
  "Hugging Face token": `${START}hf_[A-Za-z0-9]{30,}`,
  "SendGrid key": raw`SG\.[\w-]{22}\.[\w-]{43,}`,
  "Vault token": raw`${START}hv[sb]\.[\w-]{24,}`,
  "Docker token": raw`dckr_pat_[\w-]{20,}`,
  "DigitalOcean token": "do[opr]_v1_[a-f0-9]{64}",
  "Shopify token": "shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}",
  "Databricks token": "dapi[a-f0-9]{32}",
  "age key": "AGE-SECRET-KEY-1[A-Z0-9]{58}",
  JWT: raw`(?:(?<![\w-])|(?<=\\[nrt]|%[0-9A-F]{2}))eyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]*`,
};

/** How the names of members, variables, headers and options that hold a secret end. */
const NAME_ENDS = [
  "pass(?:word|wd|phrase|code)s?(?:[_-]?(?:hash|confirm(?:ation)?|\\d))?",
  "[_-]pwd",
  "[_-]pass",
  "secrets?",
  "token",
  "credentials?",
  "(?:api|access|account|auth|private|secret|signing|encryption|master|subscription|margingate)[_ -]?key",
  "authorization",
  "cookie",
].join("|");

export const SECRET_NAME = new RegExp(`(?:${NAME_ENDS}|^pwd)$`, "i");

const PLAIN = raw`[^\s"'\x60\\;|&<>(){}\[\],$]`;
/** `$` may stand in a password, but not at its start, where it names a variable. */
const BARE_VALUE = raw`${PLAIN}(?:${PLAIN}|\$(?![({]))*`;
const QUOTED_VALUE = raw`(?<=["'])(?![$\[{<])(?:(?:[^\s"'\x60\\;|$]|\$(?![({])){1,200}|\w[\w ]{0,200})(?=\\?["'])`;
const VALUE = `${QUOTED_VALUE}|${BARE_VALUE}`;
const QUOTE = raw`(?:\\?["'])?`;

/** By kind: the text that gives a secret away, and then the secret. They match in any letter case. */
export const IN_CONTEXT: [kind: string, before: string, secret: string][] = [
  [
    "private key",
    `PRIVATE KEY(?: BLOCK)?-----(?:${LINE_BREAK})?`,
    raw`(?:(?:Proc-Type: [\w,]{1,20}|DEK-Info: [\w,-]{1,80}|${BASE64}{16,})(?:${LINE_BREAK})?)+(?:${BASE64}{1,15}(?:${LINE_BREAK}=\S{4})?(?=(?:${LINE_BREAK})?-----END))?|${BASE64}{1,15}(?=(?:${LINE_BREAK})?-----END)`,
  ],
  ["password", raw`:\/\/[^\s:/"']{0,200}:`, raw`(?![$\[])(?:[^\s/"'\x60\\;|<>$]|\$(?![({])){1,200}(?=@)`],
  ["bearer token", raw`authorization${QUOTE}\s{0,8}[:=]\s{0,8}${QUOTE}(?:bearer|token) {1,8}`, raw`[\w.~+/=-]+`],
  ["credentials", raw`authorization${QUOTE}\s{0,8}[:=]\s{0,8}${QUOTE}[a-z]{1,12} {1,8}`, raw`[\w.~+/=-]{4,}`],
  // In prose the word is followed by a short one, with no digit.
  ["bearer token", "bearer {1,8}", raw`(?:(?=[a-z.~+/=_-]{0,20}\d)[\w.~+/=-]{8,}|[\w.~+/=-]{20,})`],
  [
    "webhook",
    raw`(?:hooks\.slack\.com\/(?:services|workflows|triggers)|discord(?:app)?\.com\/api\/webhooks)\/`,
    raw`[\w/-]{16,}`,
  ],
  ["cookie", raw`cookie: {1,8}`, raw`[\w.-]{1,100}=[\w.~+/=%:-]*(?:; ?[\w.-]{1,100}=[\w.~+/=%:-]*)*`],
  ["AWS secret", `secret_access_key {1,8}${QUOTE}`, `${BASE64}{40}`],
  ["signature", "[?&](?:sig|signature|x-(?:amz|goog)-signature)=", raw`[\w%+/=-]{16,}`],
  ["password", raw`\bcurl\b[^\n;|&]{0,200}? (?:-u|--user)[ =]?${QUOTE}[\w.@-]{0,100}:`, BARE_VALUE],
  ["password", raw`\b(?:mysql|mysqldump|mariadb|sshpass)\b[^\n;|&]{0,200}? -p(?:(?<=sshpass -p) )?${QUOTE}`, VALUE],
  ["password", `--(?:password|passphrase) {1,8}(?!-)${QUOTE}`, VALUE],
  ["secret", `--(?:[a-z]{1,20}-)?(?:token|secret|api-?key) {1,8}(?!-)${QUOTE}`, `(?=[^\\s"']{8})(?:${VALUE})`],
  // An assignment in a shell, a URL or a connection string, or to a literal in code.
  ["secret", raw`(?:${NAME_ENDS}|;pwd)(?:=(?!=)${QUOTE}|${QUOTE} {0,8}(?::|=>?|:=) {0,8}\\?["'])`, VALUE],
  // In YAML or a header there are no quotes, and code has types and variables there, so it takes a digit.
  ["secret", `(?:${NAME_ENDS})(?:: | = ) {0,8}`, raw`(?=[^\s\d]{0,40}\d)(?=\S{6})${BARE_VALUE}`],
];
