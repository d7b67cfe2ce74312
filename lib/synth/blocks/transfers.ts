import { type IResolvable, type IResolveContext, Tokenization } from "cdktf";
import { comparedSecrets, type OutputAddress } from "../../protocol/manifest";
import { MOVES_OUTPUTS } from "../../state/lock-file";
import { mapSecrets, type SecretRef, secretsIn } from "../../state/secret-ref";
import type { RegisteredResource, Transfer } from "../resources/resource-spec";
import { after, type Block } from "../terraform/block";
import { capture, hasReference } from "../terraform/capture";
import { CROSS_STACK_OUTPUT, ENCODED_TOKEN } from "../terraform/cdktf-internals";
import type { Value } from "../terraform/expression";
import { CLIENT_COMMAND } from "./agent-calls";

/** Takes the values out of `Secret.fromTerraform` refs, and leaves in their place a name made from their path. */
export function extractTransfers<T>(settings: T, owner: string, found: Transfer[]): T {
  return mapSecrets(settings, (secret, path) => {
    const name = [owner, ...path.map((key) => key.replace(/\W/g, "_"))].join("_");
    if (secret.$secret === "sealed") return { ...secret, key: extractTransfers(secret.key, name, found) };
    if (secret.$secret !== "terraform") return secret;
    // Until here the reference stands in for the name.
    found.push({ name, value: secret.name });
    return { ...secret, name };
  }) as T;
}

function isTransferOf(transfer: Transfer, secret: SecretRef): boolean {
  if (secret.$secret === "sealed") return isTransferOf(transfer, secret.key);
  return secret.$secret === "terraform" && secret.name === transfer.name;
}

/** The values that the look-up needs from Terraform, to read a resource or to seal one of its outputs. */
export function readTransfers({ spec, entry, lockKeys, transfers }: RegisteredResource): Transfer[] {
  const transfersOf = (settings: unknown): Transfer[] =>
    transfers.filter((transfer) => secretsIn(settings).some((secret) => isTransferOf(transfer, secret)));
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

export function transferBlock({ name, value }: Transfer, owner: string, context: IResolveContext): Block {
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
