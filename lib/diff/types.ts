/** One field of an object that a plan changes. */
export interface FieldChange {
  readonly path: string;
  /** Absent if the field is new. With `drift`, it is the API's value. */
  readonly before?: unknown;
  /** Absent if the field is dropped, unknown or secret. */
  readonly after?: unknown;
  /** The API differs from what was last applied. */
  readonly drift?: true;
  /** Its new value is known only after the apply. */
  readonly unknown?: true;
  /** It is a secret, or may hold one, so no value is given. */
  readonly secret?: true;
  /** Its change is why the object is replaced. */
  readonly forcesReplacement?: true;
}

/** What a plan does to one object. */
export interface ObjectChange {
  /** The construct's path, and then its `forEach` key in brackets. */
  readonly resource: string;
  /** With "forget" the object stays, and leaves the state. */
  readonly action: "create" | "update" | "replace" | "destroy" | "import" | "forget";
  readonly fields: readonly FieldChange[];
}

/** What a plan does to a resource that is not of this library. */
export interface OtherChange {
  readonly address: string;
  /** Only in a diff of several stacks. */
  readonly stack?: string;
  readonly action: ObjectChange["action"];
}

/** An object that `renamedFrom` takes to another resource or key. Nothing is sent for that. */
export interface ObjectMove {
  readonly from: string;
  readonly to: string;
}

/** A difference between the API and what was last applied. */
export interface ObjectDrift {
  readonly resource: string;
  /** Absent if the object is gone. */
  readonly path?: string;
  /** The API's value. Absent for a secret, and for a value that may hold one. */
  readonly actual?: unknown;
  /** The code's value. Absent for a secret, and for a key that the code lacks. */
  readonly wanted?: unknown;
  /** Whether this plan puts it right. */
  readonly repaired: boolean;
}

export interface DiffWarning {
  /** An object's name, or a stack's. */
  readonly resource: string;
  /** One of those in the manual's page on troubleshooting. */
  readonly code: string;
  readonly message: string;
}

/** A plan as `cdktf-scripted diff --format json` gives it. Our bookkeeping blocks are in neither list. */
export interface Diff {
  readonly changes: readonly ObjectChange[];
  readonly other: readonly OtherChange[];
  readonly moves: readonly ObjectMove[];
  readonly drift: readonly ObjectDrift[];
  readonly warnings: readonly DiffWarning[];
}

/** @internal */
export interface DescribedChange extends ObjectChange {
  /** What is sent where, or what runs. */
  readonly request: string;
  /** The paths of the drift that the API itself causes. */
  readonly rewritten?: readonly string[];
  /** The secrets that have left the code. */
  readonly dropped?: readonly string[];
  /** Why, where the fields do not say. */
  readonly reason?: string;
}

/** @internal */
export interface DescribedDiff extends Diff {
  readonly changes: readonly DescribedChange[];

  /** Whether the engine has anything to apply, if only to bookkeeping blocks or outputs. */
  readonly hasChanges: boolean;
}

/** @internal */
export function plainDiff({ changes, other, moves, drift, warnings }: DescribedDiff): Diff {
  return {
    changes: changes.map(({ resource, action, fields }) => ({ resource, action, fields })),
    other,
    moves,
    drift,
    warnings,
  };
}

/** @internal */
export function joinedDiff(diffs: readonly DescribedDiff[]): DescribedDiff {
  return {
    changes: diffs.flatMap(({ changes }) => changes),
    other: diffs.flatMap(({ other }) => other),
    moves: diffs.flatMap(({ moves }) => moves),
    drift: diffs.flatMap(({ drift }) => drift),
    warnings: diffs.flatMap(({ warnings }) => warnings),
    hasChanges: diffs.some(({ hasChanges }) => hasChanges),
  };
}
