import { parse } from "yaml";

/** The resources that CloudFormation would make of a template in one account and region. */
export function deployed(text, account, region) {
  const substitute = (_key, value) =>
    value?.["Fn::Sub"]?.replaceAll(/\$\{AWS::AccountId\}/g, account).replaceAll("${!", "${") ?? value;
  const { Conditions, Resources } = parse(text, substitute, { version: "1.1" });
  const holds = (name) => !name || Conditions[name]["Fn::Equals"][1] === region;
  return Object.fromEntries(
    Object.entries(Resources).flatMap(([id, { Condition, Properties }]) =>
      holds(Condition) ? [[id, Properties]] : [],
    ),
  );
}
