// What secrets look like, from their issuers' documentation.
//
// Two rules hold for every pattern. It takes linear time, since it either cannot start inside a run of its own
// characters, or looks only a bounded way before it fails. And it never matches what looks like a command, since an
// agent could otherwise hide a command from an approver by disguising it as a password.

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
  "(?:[_-]|db)pwd",
  "(?:[_-]|db)pass",
  "secrets?",
  "(?<!(?:page|next|continuation|per)[_-]?)token",
  "credentials?",
  "(?:api|access|account|auth|private|secret|signing|encryption|master|subscription|margingate)[_ -]?key(?:s|_base)?",
  "authorization",
  "cookie",
].join("|");

export const SECRET_NAME = new RegExp(`(?:${NAME_ENDS}|^pwd|^pass|^auth|cookies)$`, "i");

const PLAIN = raw`[^\s"'\x60\\;|&<>(){}\[\],$]`;
/** `$` may stand in a password, but not at its start, where it names a variable. */
const BARE_VALUE = raw`${PLAIN}(?:${PLAIN}|\$(?![({]))*`;
/** A quote that an operator follows has more likely closed a text than opened one. */
const QUOTED_VALUE = raw`(?<=["'])(?![$\[{<>;|)]|&&)(?:(?:[^\s"'\x60\\$]|\$(?![({])){1,200}|\w[\w !@#%^?.,]{0,200})(?=\\?["'])`;
const VALUE = `${QUOTED_VALUE}|${BARE_VALUE}`;
const QUOTE = raw`(?:\\?["'])?`;

/** A program's path is Base64 too. */
const KEY_LINE = `(?!(?:${BASE64}*/)?s?bin/)${BASE64}{16,}`;

/** The kind of secret, the pattern of the text just before it, and the pattern of the secret. */
export type Shape = [kind: string, before: string, secret: string];

/** These match in any letter case. */
export const IN_CONTEXT: Shape[] = [
  [
    "private key",
    `PRIVATE KEY(?: BLOCK)?-----(?:${LINE_BREAK})?`,
    raw`(?:(?:Proc-Type: [\w,]{1,20}|DEK-Info: [\w,-]{1,80}|${KEY_LINE})(?:${LINE_BREAK})?)+(?:${BASE64}{1,15}(?:${LINE_BREAK}=\S{4})?(?=(?:${LINE_BREAK})?-----END))?|${BASE64}{1,15}(?=(?:${LINE_BREAK})?-----END)`,
  ],
  // A port with a query, or an image's tag with its digest, may also end in "@".
  [
    "password",
    raw`:\/\/[^\s:/"']{0,200}:`,
    raw`(?![$\[]|\d{1,5}\?\w{1,40}=)(?:[^\s/"'\x60\\;|<>$]|\$(?![({])){1,200}(?=@(?!sha256:))`,
  ],
  // Base64 has slashes. So has a host's path, but a host has a dot or a port.
  ["password", raw`:\/\/[\w-]{0,200}:`, raw`(?!\d{0,5}\/)[\w+/=]{8,200}(?=@(?!sha256:))`],
  ["token", raw`:\/\/`, "[a-z0-9]{32,200}(?=@)"],
  ["bearer token", raw`authorization${QUOTE}\s{0,8}[:=]\s{0,8}${QUOTE}(?:bearer|token) {1,8}`, raw`[\w.~+/=-]+`],
  // A sentence about the header has an article where its scheme would be.
  [
    "credentials",
    raw`authorization${QUOTE}\s{0,8}[:=]\s{0,8}${QUOTE}(?!(?:the|an?|is|not?) )[a-z]{1,12} {1,8}`,
    raw`[\w.~+/=-]{4,}`,
  ],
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
  ["password", "(?:password|identified by) '", QUOTED_VALUE],
  ["password", "<password>", raw`[^\s<$]{1,200}(?=<\/password>)`],
  ["password", `--(?:password|passphrase) {1,8}(?!-)${QUOTE}`, VALUE],
  ["secret", `--(?:[a-z]{1,20}-)?(?:token|secret|api-?key) {1,8}(?!-)${QUOTE}`, `(?=[^\\s"']{8})(?:${VALUE})`],
  // An assignment in a shell, a URL or a connection string, or to a literal in code.
  ["secret", raw`(?:${NAME_ENDS}|;pwd)(?:=(?!=)${QUOTE}|${QUOTE} {0,8}(?::|=>?|:=) {0,8}\\?["'])`, VALUE],
  // These names are also used for ids and counts, so the value must look random.
  ["secret", `(?:[_?&]key|_auth)=${QUOTE}`, raw`(?=[\w+/-]{0,20}[a-z0-9]{16})(?=[^\s\d]{0,40}\d)${BARE_VALUE}`],
  [
    "password",
    raw`(?:\bpass=${QUOTE}|\bmachine \S{1,100}\s{1,8}login \S{1,100}\s{1,8}password )`,
    raw`(?=[^\s"']{6})(?:${VALUE})`,
  ],
  // In YAML or a header there are no quotes, and code has types and variables there, so the value must have a digit.
  ["secret", `(?:${NAME_ENDS})(?:: | = |(?<=-key|-token):) {0,8}`, raw`(?=[^\s\d]{0,40}\d)(?=\S{6})${BARE_VALUE}`],
];

/** A program's arguments, to the end of its command. */
export const ARGUMENTS = raw`(?:"[^"]{0,2000}"|'[^']{0,2000}'|\\\n|[^\n;|&]){0,2000}`;

/** By program: the option that takes its password. Letter case counts, since `-P` is not `-p`. */
export const OPTIONS: Record<string, Shape> = {
  curl: ["password", raw` (?:-[sSLfkiv]{0,6}u|--user)[ =]?${QUOTE}[\w.@-]{0,100}:`, BARE_VALUE],
  "mysql|mysqldump|mariadb": ["password", raw` -p(?!\d{1,5}:\d)${QUOTE}`, VALUE],
  sshpass: ["password", `^sshpass -p ?${QUOTE}`, VALUE],
  "docker login|podman login": ["password", ` -p ${QUOTE}`, VALUE],
  "redis-cli": ["password", ` -a ${QUOTE}`, VALUE],
};
