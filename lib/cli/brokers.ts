import { parseArgs } from "node:util";
import { type BrokerTrial, checkBroker, execWithBroker } from "../agent";
import { explain, UserError } from "../core/diagnostics";
import { type Broker, brokerIn } from "../state/broker";
import { SynthesizedStack } from "./stacks";
import { UsageError } from "./usage";

interface StackBroker {
  readonly stack: SynthesizedStack;
  readonly id: string;
  /** Null where its settings are Terraform references. */
  readonly broker: Broker | null;
}

function nameOf({ stack, id }: StackBroker): string {
  return `${stack.name}/${id}`;
}

/** By the names of stacks or of single brokers. With no name, all. */
function brokersOf(names: readonly string[]): StackBroker[] {
  const stacks = SynthesizedStack.find([...new Set(names.map((name) => name.replace(/\/.*/, "")))]);
  const found = stacks
    .flatMap((stack) => Object.entries(stack.manifest.brokers).map(([id, broker]) => ({ stack, id, broker })))
    .filter((entry) => names.length === 0 || names.includes(entry.stack.name) || names.includes(nameOf(entry)));
  if (found.length === 0)
    throw new UserError("set-up", 'The last synth has no such TokenBroker. Add one, and run "cdktf synth".');
  return found;
}

async function trialOf(entry: StackBroker): Promise<BrokerTrial> {
  const { stack, id } = entry;
  const broker = entry.broker ?? brokerIn((await stack.state()).blocks.find(({ name }) => name === id)?.input);
  if (!broker)
    throw new UserError(
      "set-up",
      `${nameOf(entry)}: its settings are Terraform references, and state does not have them yet. Deploy first.`,
    );
  const warn = (warning: string): void => console.error(`Warning: ${warning}`);
  return { broker, warn, project: stack.project, secretVariables: stack.manifest.secretVariables };
}

export async function check(args: string[]): Promise<number> {
  let status = 0;
  for (const entry of brokersOf(parseArgs({ args, allowPositionals: true }).positionals)) {
    try {
      const { variables, expiresAt } = await checkBroker(await trialOf(entry));
      const expiry = `${new Date(expiresAt).toISOString()} (in ${Math.round((expiresAt - Date.now()) / 1000)}s)`;
      console.log(`${nameOf(entry)}: ${variables.join(", ")}, good until ${expiry}`);
    } catch (error) {
      console.error(explain(error));
      status = 1;
    }
  }
  return status;
}

function chooseBroker(name: string | undefined): StackBroker {
  const all = brokersOf([]);
  const [chosen, ...others] = all.filter((entry) => name === undefined || [nameOf(entry), entry.id].includes(name));
  if (chosen && others.length === 0) return chosen;
  throw new UsageError(`Name one of these brokers: ${all.map(nameOf).join(", ")}.`);
}

export async function exec(args: string[]): Promise<number> {
  const split = args.indexOf("--");
  const command = args.slice(split + 1);
  if (split === -1 || split > 1 || command.length === 0)
    throw new UsageError("exec takes a broker, then --, then a program.");
  return execWithBroker(await trialOf(chooseBroker(args.slice(0, split)[0])), command);
}
