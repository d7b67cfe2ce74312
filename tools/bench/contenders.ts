import { TerraformIterator, type TerraformStack } from "cdktf";
import {
  FunctionResource,
  RestResource,
  type RestResourceProps,
  Script,
  ScriptResource,
  Secret,
  Steps,
  TokenBroker,
  TokenSource,
  Type,
} from "cdktf-scripted";
import type { TokenServer } from "cdktf-scripted/testing";

export interface Scene {
  readonly stack: TerraformStack;
  readonly names: readonly string[];
  readonly api: string;
  readonly tokens: TokenServer;
}
export type Contender = (scene: Scene) => void;

export function broker({ stack, tokens: { tokenUrl, clientId } }: Scene): TokenBroker {
  return new TokenBroker(stack, "auth", {
    source: TokenSource.oauth2({ tokenUrl, clientId, clientSecret: Secret.fromEnv("CLIENT_SECRET") }),
  });
}

const CURL = 'curl -fsS -H "Authorization: Bearer $ACCESS_TOKEN"';

function byScript(scene: Scene): void {
  const auth = broker(scene);
  for (const name of scene.names) {
    new ScriptResource(scene.stack, name, {
      auth,
      inputs: { api: scene.api, name },
      outputs: { id: Type.string },
      create: Script.sh(`${CURL} -d @"$INPUTS_FILE" "$INPUT_API/things" > "$OUTPUTS_FILE"`),
      update: Script.sh(`${CURL} -X PUT -d @"$INPUTS_FILE" "$INPUT_API/things/$OUTPUT_ID"`),
      read: Script.sh(`${CURL} "$INPUT_API/things/$OUTPUT_ID" > "$REMOTE_FILE"`),
      destroy: Script.sh(`${CURL} -o /dev/null -X DELETE "$INPUT_API/things/$OUTPUT_ID"`),
    });
  }
}

function byFunctions(scene: Scene): void {
  const auth = broker(scene);
  for (const name of scene.names) {
    new FunctionResource(scene.stack, name, {
      auth,
      steps: Steps.fromFile("test/support/thing.steps.ts"),
      origins: [scene.api],
      inputs: { api: scene.api, name },
      outputs: { id: Type.string },
    });
  }
}

function byRest(scene: Scene, props: Pick<RestResourceProps, "read" | "find">): void {
  const auth = broker(scene);
  for (const name of scene.names)
    new RestResource(scene.stack, name, { auth, baseUrl: scene.api, path: "/things", body: { name }, ...props });
}

function byForEach(scene: Scene): void {
  const forEach = TerraformIterator.fromList([...scene.names]);
  const [auth, body] = [broker(scene), { name: forEach.key }];
  new RestResource(scene.stack, "thing", { auth, forEach, baseUrl: scene.api, path: "/things", body });
}

/** The least that can be updated: a block that creates, a record of 400 bytes that deletes, and one that would update. */
function bare({ stack, names, api }: Scene): void {
  const provisioner = (command: string, when = "create"): object => [{ "local-exec": { command, when, quiet: true } }];
  for (const name of names) {
    const id = `\${jsondecode(file("\${terraform_data.${name}_create.id}.json")).id}`;
    stack.addOverride(`resource.terraform_data.${name}_create`, {
      provisioner: provisioner(`${CURL} -d '{"name":"${name}"}' ${api}/things > \${self.id}.json`),
    });
    stack.addOverride(`resource.terraform_data.${name}`, {
      input: { id, record: "x".repeat(400) },
      provisioner: provisioner(`${CURL} -o /dev/null -X DELETE ${api}/things/\${self.input.id}`, "destroy"),
    });
    stack.addOverride(`resource.terraform_data.${name}_update`, {
      triggers_replace: [name, `\${terraform_data.${name}.id}`],
      provisioner: provisioner("true"),
    });
  }
}

function restapi({ stack, names, api, tokens }: Scene): void {
  // conda-forge files the provider under this name.
  stack.addOverride("terraform.required_providers.restapi", { source: "hashicorp/restapi" });
  const oauth = {
    oauth_client_id: tokens.clientId,
    oauth_client_secret: tokens.clientSecret,
    oauth_token_endpoint: tokens.tokenUrl,
  };
  stack.addOverride("provider.restapi", { uri: api, write_returns_object: true, oauth_client_credentials: oauth });
  for (const name of names) {
    const data = JSON.stringify({ name });
    stack.addOverride(`resource.restapi_object.${name}`, { path: "/things", data, ignore_server_additions: true });
  }
}

export const BARE = "three bare blocks";
export const RESTAPI = "restapi provider";
export const REST = "RestResource with read";
export const FOR_EACH = "RestResource with forEach";
export const AS_HCL = "RestResource, synthesized as HCL";

export const CONTENDERS: Readonly<Record<string, Contender>> = {
  [BARE]: bare,
  [RESTAPI]: restapi,
  [REST]: (scene) => byRest(scene, { read: true }),
  [FOR_EACH]: byForEach,
  [AS_HCL]: (scene) => byRest(scene, { read: true }),
  "RestResource, read through a list of 20 a page": (scene) =>
    byRest(scene, { read: true, find: { in: "items", next: "next" } }),
  "RestResource without read": (scene) => byRest(scene, { read: false }),
  "FunctionResource with read": byFunctions,
  "ScriptResource with read": byScript,
};
