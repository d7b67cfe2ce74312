import { type Broker, exportedVariables } from "../../state/broker";
import { refuseCredentials } from "../secrets/plain-credentials";
import type { Duration } from "../validation/duration";
import { checkJson, checkOwnVariable, checkVariableNames, namedValues, toSeconds } from "../validation/prop-checks";
import { checkedLater, type PropSchemas } from "../validation/props";

export interface ScriptOptions {
  /** JSON values and Terraform references. They may be saved in state, so secrets are refused. */
  readonly inputs?: Readonly<Record<string, unknown>>;
  /** More variables for the script. They may be saved in state, and a change of them alone runs nothing. */
  readonly env?: Readonly<Record<string, string>>;
  /**
   * The longest that one run of a script may take.
   * @default 20 minutes
   */
  readonly timeout?: Duration;
}

/** @internal */
export const SCRIPT_PROPS: PropSchemas<ScriptOptions> = {
  inputs: checkedLater,
  env: checkedLater,
  timeout: checkedLater,
};

/** @internal */
export interface CheckedOptions {
  readonly inputs: Record<string, unknown>;
  readonly env: Record<string, string>;
  readonly timeout?: number;
}

/** @internal */
export function checkScriptOptions(
  options: ScriptOptions,
  brokers: readonly { readonly config: Broker }[],
  where: string,
  hasSecrets = false,
): CheckedOptions {
  const inputs = refuseCredentials(
    namedValues(options.inputs, `${where}: inputs`),
    `${where}: inputs`,
    hasSecrets ? "inputs" : "variable",
  );
  checkJson(inputs, `${where}: inputs`);
  checkVariableNames("INPUT", Object.keys(inputs), `${where}: inputs`);

  const env = refuseCredentials(namedValues(options.env, `${where}: env`), `${where}: env`, "variable");
  checkJson(env, `${where}: env`);
  const setters = new Map<string, string>();
  for (const [name, value] of Object.entries(env)) {
    checkOwnVariable(name, `${where}: env`);
    if (typeof value !== "string") throw new Error(`${where}: env.${name} must be a string.`);
    setters.set(name, '"env"');
  }
  for (const { config } of brokers) {
    for (const name of exportedVariables(config)) {
      const other = setters.get(name);
      if (other)
        throw new Error(`${where}: ${other} and ${config.name} both set ${name}. Give the broker a "variable".`);
      setters.set(name, config.name);
    }
  }
  return { inputs, env, timeout: toSeconds(options.timeout, `${where}: timeout`) };
}
