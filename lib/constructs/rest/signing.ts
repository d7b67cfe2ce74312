import type { Endpoint } from "../../state/endpoint";
import { isMarked, parseProps, required, text } from "../values/props";

export interface AwsV4Options {
  /** As AWS names it in signatures, such as `"s3"`, `"es"` or `"execute-api"`. */
  readonly service: string;
  readonly region: string;
}

const MARK = Symbol.for("cdktf-scripted/Signing");

/**
 * How each request is signed, in place of carrying a token.
 *
 * @example
 * new RestApi({ auth, baseUrl: "https://s3.amazonaws.com", signing: Signing.awsV4({ service: "s3", region: "us-east-1" }) });
 */
export class Signing {
  /** AWS Signature Version 4, with the `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and any `AWS_SESSION_TOKEN` of `auth`. */
  static awsV4(options: AwsV4Options): Signing {
    const checked = parseProps(options, { service: required(text), region: required(text) }, "Signing.awsV4");
    return new Signing({ kind: "awsV4", ...checked });
  }

  /** @internal */
  static pack(signing: Signing, where: string): Endpoint["signing"] {
    if (isMarked(signing, MARK)) return signing.settings;
    throw new Error(`${where} must be a Signing, such as Signing.awsV4({ service: "s3", region: "us-east-1" }).`);
  }

  private constructor(private readonly settings: Endpoint["signing"]) {
    Object.defineProperty(this, MARK, { value: true });
  }
}
