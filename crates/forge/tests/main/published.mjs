// Checks requests and scripted replies against the descriptions that GitHub and Linear publish.
//
// Each line of input is one exchange. Each line of output holds its problems, and the reply with every required
// field filled in, so that a test spells out only the fields that it is about.
import { readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const home = process.argv[2];
const require = createRequire(`${home}/`);
const Ajv = require("ajv");
const { buildSchema, graphqlSync } = require("graphql");
const read = (path) => readFileSync(`${home}/node_modules/${path}`, "utf8");

const rest = JSON.parse(read("@octokit/openapi/generated/api.github.com.json"), (_, value) => {
  // OpenAPI 3.0 allows `nullable` in places where JSON Schema has no word for it.
  if (value?.nullable !== true) return value;
  const { nullable, ...schema } = value;
  return { anyOf: [{ type: "null" }, schema] };
});
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, inlineRefs: false });
ajv.addSchema({ components: { schemas: rest.components.schemas } }, "github");
const resolve = (node) => (node?.$ref ? resolve(node.$ref.split("/").slice(1).reduce((at, key) => at[key], rest)) : node);

function validate(schema, value, what, problems) {
  const check = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/components', '"github#/components')));
  if (!check(value)) problems.push(`${what}: ${ajv.errorsText(check.errors)}`);
}

// The value with its required fields added. A field that the schema does not name is a problem.
function complete(node, value, problems) {
  const schema = resolve(node);
  if (value === null) return null;
  const choices = (schema.anyOf ?? schema.oneOf)?.map(resolve);
  if (choices && !schema.properties) {
    if (value === undefined) return choices[0].type === "null" ? null : complete(choices[0], value, problems);
    const type = Array.isArray(value) ? "array" : typeof value === "number" ? "integer" : typeof value;
    return complete(choices.find((choice) => choice.type === type) ?? choices.at(-1), value, problems);
  }
  if (schema.allOf) return complete(schema.allOf[0], value, problems);
  if (schema.type === "array") return (value ?? []).map((item) => complete(schema.items, item, problems));
  if (!schema.properties) {
    return value ?? schema.enum?.[0] ?? { string: "x", integer: 1, number: 1, boolean: false }[schema.type] ?? {};
  }
  const names = new Set([...(schema.required ?? []), ...Object.keys(value ?? {})]);
  const fields = [...names].map((name) => {
    if (!schema.properties[name] && name in (value ?? {})) problems.push(`unknown field ${name}`);
    return [name, complete(schema.properties[name] ?? {}, value?.[name], problems)];
  });
  return Object.fromEntries(fields);
}

function checkRest({ method, url, body, status, reply }, problems) {
  const { pathname, searchParams } = new URL(url.replace("/api/v3", ""), "http://host");
  const fits = (route) => new RegExp(`^${route.replace(/\{[^}]+\}/g, "[^/]+")}$`).test(pathname);
  const operation = Object.keys(rest.paths).filter(fits).map((route) => rest.paths[route][method.toLowerCase()]).find(Boolean);
  if (!operation) return void problems.push("no such route");
  for (const [name, text] of searchParams) {
    const parameter = operation.parameters.map(resolve).find((known) => known.in === "query" && known.name === name);
    if (!parameter) problems.push(`unknown parameter ${name}`);
    else validate(parameter.schema, parameter.schema.type === "integer" ? Number(text) : text, name, problems);
  }
  const accepted = operation.requestBody?.content["application/json"].schema;
  if (body === null ? operation.requestBody?.required : !accepted) problems.push("a body is missing or not allowed");
  else if (body !== null) {
    validate(accepted, body, "request", problems);
    complete(accepted, body, problems);
  }
  // Any route may fail in these ways, which the description leaves out.
  const described = resolve(operation.responses[status]);
  if (!described && status < 400) problems.push(`undocumented status ${status}`);
  const schema = described?.content?.["application/json"]?.schema;
  if (!schema || reply === null) return reply;
  const whole = complete(schema, reply, problems);
  validate(schema, whole, "reply", problems);
  return whole;
}

// Linear's package holds its schema as generated TypeScript, which maps back one to one.
function linearSchema() {
  const file = readdirSync(`${home}/node_modules/@linear/sdk/dist`).find((name) => /^index-.*\.d\.mts$/.test(name));
  const text = read(`@linear/sdk/dist/${file}`).replace(/\/\*\*[^]*?\*\//g, "");
  const declared = new Map([...text.matchAll(/^type (\w+) = (?:\w+ & )*\{$([^]*?)^\}/gm)].map(([, name, body]) => [name, body]));
  const enums = new Map([...text.matchAll(/^declare enum (\w+) \{([^}]*)\}/gm)].map(([, name, body]) => [name, body]));
  const definitions = new Map(["String", "ID", "Int", "Float", "Boolean"].map((name) => [name, ""]));
  const fields = (name) => [...(declared.get(name) ?? "").matchAll(/^ {2}(?!__)(\w+)(\??): (.*);$/gm)];
  const type = (written, input) => {
    const [, wrapper, inner] = /^(\w+)<(.*)>$/.exec(written) ?? [];
    if (wrapper === "Array") return `[${type(inner, input)}]!`;
    if (wrapper) return type(inner, input).slice(0, -1);
    return `${define(/^Scalars\["(\w+)"\]$/.exec(written)?.[1] ?? written, input)}!`;
  };
  function define(name, input) {
    if (definitions.has(name)) return name;
    definitions.set(name, `scalar ${name}`);
    if (enums.has(name)) definitions.set(name, `enum ${name} { ${enums.get(name).match(/(?<=")\w+(?=")/g).join(" ")} }`);
    if (!declared.has(name)) return name;
    const members = fields(name).map(([, field, , written]) => {
      const holder = `${name}${field[0].toUpperCase()}${field.slice(1)}Args`;
      const given = input ? [] : fields(holder).map(([, argument, , its]) => `${argument}: ${type(its, true)}`);
      return `${field}${given.length ? `(${given.join(", ")})` : ""}: ${type(written, input)}`;
    });
    definitions.set(name, `${input ? "input" : "type"} ${name} { ${members.join("\n")} }`);
    return name;
  }
  define("Query", false);
  define("Mutation", false);
  return [...definitions.values()].join("\n");
}

const sources = { github: () => read("@octokit/graphql-schema/schema.graphql"), linear: linearSchema };
const schemas = {};

// Runs the operation on the real schema with the scripted data, so the reply holds only what was asked for.
function checkGraphql({ service, body, reply }, problems) {
  const schema = (schemas[service] ??= buildSchema(sources[service](), { assumeValid: true }));
  const result = graphqlSync({ schema, source: body.query, variableValues: body.variables, rootValue: reply?.data });
  const scriptedFailure = !reply?.data;
  problems.push(...(result.errors ?? []).filter((error) => !(scriptedFailure && error.path)).map((error) => error.message));
  return scriptedFailure ? reply : { data: result.data };
}

for await (const line of createInterface({ input: process.stdin })) {
  const [exchange, problems] = [JSON.parse(line), []];
  const reply = (exchange.url.endsWith("/graphql") ? checkGraphql : checkRest)(exchange, problems);
  process.stdout.write(`${JSON.stringify({ reply: reply ?? null, problems })}\n`);
}
