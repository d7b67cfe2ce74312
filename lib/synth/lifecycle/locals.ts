import type { BrokerBlock } from "../auth/broker-block";
import { expr, type Expression, raw } from "../terraform/expression";

export type OutputLocal = "outputs" | "sensitive" | "hashes" | "written";

type LocalRole = OutputLocal | "instances" | "connection" | "salt" | "import";

export function localName(id: string, role: LocalRole): string {
  return `${id}_${role}`;
}

export function localAddress(id: string, role: LocalRole): string {
  return `local.${localName(id, role)}`;
}

export function brokerConfigIn({ address }: BrokerBlock): Expression {
  return expr`jsondecode(${raw(address)}.input)`;
}
