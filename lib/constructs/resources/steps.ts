import type { IResolvable } from "cdktf";
import { type BundledSteps, bundleSteps } from "../../synth/steps/function-bundles";
import { hasReference } from "../../synth/terraform/capture";
import type { OutputTypes } from "../values/output";
import { isMarked } from "../values/props";
import type { KindContext } from "./resource-checks";
import type { WriteOnlySecret } from "./resource-options";

const MARK = Symbol.for("cdktf-scripted/Steps");

/** What a module of steps must export. It may export `update` and `read` too. */
export interface StepsModule {
  readonly create: (context: never) => unknown;
  readonly destroy: (context: never) => unknown;
}

/**
 * A module whose exports are a resource's steps.
 *
 * @example
 * Steps.fromFile<typeof import("./webhook.steps")>("webhook.steps.ts");
 */
export class Steps<Module extends StepsModule = StepsModule> {
  /**
   * A TypeScript or JavaScript file, by its path from the folder that has cdktf.json. It is bundled at synth, with what it
   * imports. Give its type to have inputs, outputs and secrets checked against it.
   */
  static fromFile<Module extends StepsModule = StepsModule>(path: string): Steps<Module> {
    if (typeof path !== "string" || path === "" || hasReference(path))
      throw new Error("Steps.fromFile takes the path of a file.");
    return new Steps(path);
  }

  /** @internal */
  static bundle(steps: Steps, { owner, project, name }: KindContext): BundledSteps {
    if (!isMarked(steps, MARK))
      throw new Error(`${name}: steps must be Steps, such as Steps.fromFile("webhook.steps.ts").`);
    return bundleSteps(steps.path, owner.node.root, project, `${name}: steps`);
  }

  /** @hidden For the compiler only. */
  declare readonly _module: Module;

  private constructor(private readonly path: string) {
    Object.defineProperty(this, MARK, { value: true });
  }
}

type ContextOf<Module extends StepsModule> = Parameters<Module["create"]>[0];
type Field<Context, Name extends string, Otherwise> = [Context] extends [never]
  ? Otherwise
  : Context extends { readonly [_ in Name]: infer Value }
    ? Value
    : Otherwise;

/** A value, any part of which may be a Terraform reference. */
export type Referring<T> = IResolvable | (T extends object ? { readonly [Key in keyof T]: Referring<T[Key]> } : T);

type StepInputs<Module extends StepsModule> = Field<ContextOf<Module>, "inputs", Record<string, unknown>>;
type StepSecrets<Module extends StepsModule> = Field<ContextOf<Module>, "secrets", Record<string, string | object>>;
type StepOutputs<Module extends StepsModule> = Awaited<ReturnType<Module["create"]>>;

/** The prop `Name`. It is required if `Value` has a required field, and takes no field if it has none at all. */
type Prop<Name extends string, Value> = [keyof Value] extends [never]
  ? { readonly [_ in Name]?: Readonly<Record<string, never>> }
  : Record<never, never> extends Value
    ? { readonly [_ in Name]?: Value }
    : { readonly [_ in Name]: Value };

/** `inputs` and `secrets`, as a module's `create` takes them. */
export type StepValues<Module extends StepsModule> = Prop<
  "inputs",
  { readonly [Name in keyof StepInputs<Module>]: Referring<StepInputs<Module>[Name]> }
> &
  Prop<"secrets", { readonly [Name in keyof StepSecrets<Module>]: WriteOnlySecret }>;

/** `outputs` must declare what `create` returns, each in its type, and nothing else. */
export type StepOutputTypes<Module extends StepsModule, Declared extends OutputTypes> =
  unknown extends StepOutputs<Module>
    ? { readonly outputs?: Declared }
    : Prop<"outputs", Declared & CheckedOutputTypes<StepOutputs<Module>, Declared>>;

type CheckedOutputTypes<Out, Declared extends OutputTypes> = ([Out] extends [object]
  ? { readonly [Name in keyof Out]: unknown }
  : unknown) & {
  readonly [Name in keyof Declared]: Name extends keyof Out
    ? unknown extends Out[Name]
      ? unknown
      : Out[Name] extends Declared[Name]["_plain"]
        ? unknown
        : never
    : never;
};
