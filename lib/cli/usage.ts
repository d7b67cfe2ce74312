export const USAGE = `Usage: cdktf-scripted <command> [options]

  diff [<stack>] [--plan <saved plan>] [--format text|markdown|json] [--detailed-exitcode]
       [--fail-on destroy,drift,warning]
      Shows what a plan does to each object: the request, and each field before and after. It makes the plan unless
      you give one. With --detailed-exitcode, it exits with 2 if there is anything to apply, and with 1 on any failure. With --fail-on, it exits with 3 if the plan has one of those.

  sync [<stack>...] [--no-prune]
      Brings scripted.lock.json in line with the state of every workspace: adds the ids that it lacks, and prunes
      those that are in neither state nor code. Use --no-prune if the stack also has state in another backend.

  check [<stack>[/<broker>]...]
      Logs in with each broker, and prints the names of its variables and their expiry. Never prints a value.

  exec [<stack>/<broker>] -- <program> [<argument>...]
      Runs a program with a broker's token, which is redacted from its output. Exits with the program's status.

  vars [<file>] [--format tfvars|env|hcp] [--category terraform|env] [--sensitive <name>]...
      Turns a JSON object, from a file or standard input, into a tfvars file, TF_VAR_ exports, or the attributes of
      HCP Terraform variables. --category and --sensitive are for hcp.

  generate <document> --list [--skipped] [--format text|json]
  generate <document> --name <api> --add "<Class>=<METHOD> <path>"...
  generate [--check | --accept]
      Lists the resources of an OpenAPI document, adds some to apis/<api>.api.json, or writes apis/<api>.ts again from
      each such file. With --check, it writes nothing, and exits with 1 if that code is out of date, or if the
      settings disagree with the document. --accept records that they are right.

  verify <stack>/<resource> --create <JSON> [--update <JSON>] [--id <name>] [--format text|json] [--write]
      Makes a scratch object of the resource's body with --create over it, changes each field of --update, and deletes
      it. It prints what holds, and the settings that mend the rest, which --write gives to a generated class. --id names
      the scratch object where the code names objects. It exits with 1 unless the definition holds as it is.

  adopt <stack>/<resource> [--path <path>] [--in <field>] [--next <next page>]
      Lists the collection of a resource that is applied, and prints as JSON the props that import each object which
      the stack does not hold. It only reads. The options say where the list is, if not where the resource is created.

Run diff, sync, check, exec, verify and adopt in the project, after "cdktf synth". TERRAFORM_BINARY_NAME chooses the engine.
Exit status: 0 done, 1 failed, 2 wrong usage.
`;

export class UsageError extends Error {}
