import { join } from "node:path";
import { Engine } from "../../lib/runtime/engine/engine";
import { scratchFolder } from "../support/clean-up";
import { binWith } from "../support/programs";
import { failure } from "../support/world";

const pull = (program: string, args: string[], config = "") =>
  failure(
    new Engine(program, ["apply", ...args], {}).ask(["state", "pull"], scratchFolder({ "main.tf": config }), {
      PATH: process.env.PATH,
    }),
  );

test("a variable that was typed at a prompt is not waited for again", async () => {
  const config = `variable "passphrase" {}
    terraform {
      encryption {
        key_provider "pbkdf2" "main" { passphrase = var.passphrase }
        method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
        state { method = method.aes_gcm.main }
      }
    }`;
  expect(await pull("tofu", [], config)).toContain("Give that variable in TF_VAR_");
});

test("an engine that takes no variables there is reported for its own failure", async () => {
  const config = 'terraform {\n backend "local" {}\n}';
  expect(await pull("terraform-1.5.7", ["-var", "a=b"], config)).toContain("Backend initialization required");
});

test("a value that the engine prints is redacted", async () => {
  const bin = binWith({ engine: '#!/bin/sh\necho "refused $TF_CLI_ARGS" >&2\nexit 1\n' });
  expect(await pull(join(bin, "engine"), ["-var", "key=open sesame"])).toContain("refused '-var=key=[redacted]'");
});
