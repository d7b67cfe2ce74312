import { type IResolvable, type IResolveContext, Tokenization } from "cdktf";
import { comparedSecrets, type OutputAddress } from "../../protocol/manifest";
import { MOVES_OUTPUTS } from "../../state/lock-file";
import { secretSourcesIn } from "../../state/secret-ref";
import type { RegisteredResource, Transfer } from "../resources/resource-spec";
import { after, type Block } from "../terraform/block";
import { capture, hasReference } from "../terraform/capture";
import { CROSS_STACK_OUTPUT, ENCODED_TOKEN } from "../terraform/cdktf-internals";
import type { Value } from "../terraform/expression";
import { CLIENT_COMMAND } from "./agent-calls";

/** The values that the look-up needs from Terraform, to read a resource or to seal one of its outputs. */
export function readTransfers({ spec, entry, lockKeys, transfers }: RegisteredResource): Transfer[] {
  const transfersOf = (settings: unknown): Transfer[] =>
    transfers.filter(({ name }) =>
      secretSourcesIn(settings).some((secret) => secret.$secret === "terraform" && secret.name === name),
    );
  const compared = comparedSecrets(entry).map((secret) => spec.secrets[secret]);
  return [
    ...(spec.read
      ? [...spec.brokers.flatMap((broker) => broker.transfers), ...transfersOf([spec.endpoint, compared])]
      : []),
    ...(lockKeys.includes(MOVES_OUTPUTS) ? transfersOf(spec.outputs) : []),
  ];
}

export function transferAddress({ name }: Transfer): string {
  return `ephemeral.local_command.${name}`;
}

export function transferBlocks(transfers: readonly Transfer[], owner: string, context: IResolveContext): Block[] {
  return transfers.filter(({ isBorrowed }) => !isBorrowed).map((transfer) => transferBlock(transfer, owner, context));
}

function transferBlock({ name, value }: Transfer, owner: string, context: IResolveContext): Block {
  const stdin = capture(value, context, (source) => {
    if (!source.match(CROSS_STACK_OUTPUT)) return;
    throw new Error(
      `${owner}: a value for fromTerraform comes from another stack, which would put it in that stack's state`,
    );
  });
  const [command, ...script] = CLIENT_COMMAND;
  return {
    type: "ephemeral",
    labels: ["local_command", name],
    attributes: { command, arguments: [...script, name, "-", "value"], stdin },
  };
}

/** For a local that a data source refers to. With `depends_on`, OpenTofu would put the data source off until apply. */
export function afterTransfers(transfers: readonly Transfer[], value: Value): Value {
  return transfers.length === 0 ? value : after(`[${[...new Set(transfers.map(transferAddress))].join(", ")}]`, value);
}

/** A transfer as its texts and the outputs between those, if it has nothing else. The look-up then finds it in state. */
export function storedForm(
  { value }: Transfer,
  outputs: ReadonlyMap<IResolvable, OutputAddress>,
): (string | OutputAddress)[] | undefined {
  const parts = value
    .split(ENCODED_TOKEN)
    .map((part) => (hasReference(part) ? outputs.get(Tokenization.reverse(part)[0] as IResolvable) : part));
  return parts.every((part) => part !== undefined) ? parts : undefined;
}
