const repeated = (part: string) => (length: number) => part.repeat(Math.ceil(length / part.length));
const after = (start: string, part: string) => (length: number) => start + repeated(part)(length);
const KEY = "PRIVATE KEY-----";

/** Texts of about some length that keep starting a secret and never finish one, or start one that never ends. */
export const HOSTILE: Record<string, (length: number) => string> = {
  letters: repeated("a"),
  spaces: repeated(" "),
  "JWT starts": repeated("eyJ"),
  "JWT parts": repeated("eyJaaaaaaaa-"),
  "escaped JWT starts": repeated("%20eyJaaaaaaaaaa"),
  "sk- starts": repeated("sk-"),
  "URL starts": repeated("://a:"),
  "URL passwords": after("://a:", "b"),
  "open quotes": repeated('password="a'),
  "one open quote": after('password="', "a "),
  "names alone": repeated("password"),
  "names with no digit": repeated("token: "),
  "keys with no digit": repeated("_key=aaaaaaaaaaaaaaaaaaaa"),
  machines: repeated("machine a login "),
  "curl with no user": repeated("curl "),
  "mysql options": repeated("mysql -"),
  "options with no value": repeated(`curl mysql redis-cli ${" -p -u -a".repeat(50)}`),
  "commands with open quotes": repeated(`curl "${"a".repeat(2001)}'`),
  "open tags": repeated("password>"),
  "URL users": repeated("://aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"),
  "a password of operators": repeated(`password="${"a&".repeat(99)}"`),
  "a key of slashes": after(KEY, "/"),
  bearers: repeated("bearer "),
  "key headers": repeated(KEY),
  "a key with no end": after(KEY, "A"),
  "a key of many lines": after(KEY, `${"A".repeat(17)}\n`),
  "a key of empty lines": repeated(`${KEY}${"\n".repeat(39)}A`),
};
