import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ambiguousArgument } from "../../hosts/mcp/ambiguity.ts";
import { JsonSource } from "../../hosts/mcp/json-source.ts";

const sourceOf = (text) => new JsonSource(Buffer.from(text));

function rebuilt(source) {
  if (source.isArray) return source.members.map(({ value }) => rebuilt(value));
  if (source.isObject) return Object.fromEntries(source.members.map(({ key, value }) => [key, rebuilt(value)]));
  return source.parse();
}

test("the members that are found are those that JSON.parse finds", () => {
  const tricky = fc.string({ unit: fc.constantFrom(...'\\",:{}[] é\n😀a') });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      tricky,
      fc.jsonValue(),
      fc.array(tie("value")),
      fc.dictionary(tricky, tie("value")),
    ),
  }));
  fc.assert(
    fc.property(value, fc.constantFrom("", " ", "\t"), (item, indent) => {
      const text = JSON.stringify([item], null, indent);
      expect(JSON.stringify(rebuilt(sourceOf(text)))).toBe(JSON.stringify([item]));
      expect([text, text.slice(0, -1), `${text}1`].map((each) => sourceOf(each).isClosed)).toEqual([
        true,
        false,
        false,
      ]);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("any double passes as JavaScript prints it, and below 2^53 also as C does", () => {
  fc.assert(
    fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (value) => {
      expect(ambiguousArgument(sourceOf(String(value)))).toBeUndefined();
      if (Math.abs(value) < 2 ** 53) expect(ambiguousArgument(sourceOf(value.toPrecision(17)))).toBeUndefined();
    }),
    { seed: 1, numRuns: 5000 },
  );
});

test.each([
  "9007199254740992",
  "1.50",
  "-0.0",
  "0e400",
  "1E+21",
  "100000000000000000000000",
  "0.10000000000000001",
  "3.14159265358979323846",
  "6.0221407599999999e23",
  "1234567890123456.78",
  "1700000000.123456789",
  "1700000000.500000001",
  "0.1000000000000000000001",
])("%s can be judged", (number) => {
  expect(ambiguousArgument(sourceOf(`{"a":[${number}]}`))).toBeUndefined();
});

test.each([
  "9007199254740993",
  "-9223372036854775808",
  "9.007199254740993e15",
  "123456789012345678901234567890",
  "1e400",
  "-1e400",
  "1e-400",
  "100.00000000000000000001",
  "0.99999999999999999999",
  "4503599627370497.5",
])("%s cannot", (number) => {
  expect(ambiguousArgument(sourceOf(`{"a":[${number}]}`))).toContain(`an argument is ${number},`);
});

test("keys are compared as Go and C compare them, and only within one object", () => {
  for (const text of ['{"a":1,"\\u0061":2}', '{"path":1,"Path":2}', '{"ſize":1,"size":2}', '{"a":1,"a\\u0000b":2}']) {
    expect(ambiguousArgument(sourceOf(`{"in":[${text}]}`))).toMatch(/the key/);
  }
  expect(ambiguousArgument(sourceOf('{"maße":{"a":1},"masse":{"a":"9007199254740993"}}'))).toBeUndefined();
});

test("keys that a server could confuse may have equal values", () => {
  const causeOf = (text) => ambiguousArgument(sourceOf(`{"env":{${text}}}`));
  expect(causeOf('"http_proxy":"a","HTTP_PROXY":"\\u0061","Http_Proxy":"a"')).toBeUndefined();
  expect(causeOf('"a":{"x":1,"y":[]},"a":{"y":[],"x":1.0}')).toBeUndefined();
  for (const text of ['"a":1,"A":1,"a":2', '"a":1,"A":"1"', '"a":null,"A":0', '"a":{"x":1},"A":{"y":1}']) {
    expect(causeOf(text)).toMatch(/the key.*send only one, or give both the same value/);
  }
  // These are equal only once they are parsed.
  expect(causeOf('"a":9007199254740993,"A":9007199254740992')).toContain("cannot hold exactly");
  expect(causeOf('"a":{"x":1,"x":2},"A":{"x":2}')).toContain('"x" appears twice');
});
