// A program: `worker.cjs <bundle>`. It runs a user's steps, one at a time, and knows only the tokens that they hold.
import { createHook } from "node:async_hooks";
import { createRequire } from "node:module";
import { dirname, relative } from "node:path";
import {
  callStep,
  type FromWorker,
  type StepCall,
  type StepOutcome,
  type StepServices,
  type ToWorker,
} from "./call-step";

const [bundle = ""] = process.argv.slice(2);
const stopping = new AbortController();
const waiting = new Map<number, (answer: Extract<ToWorker, { type: "answer" }>) => void>();
let asked = 0;
let busy = false;

function tell(message: FromWorker, then?: () => void): void {
  process.send?.(message, () => then?.());
}

function ask<T>(service: keyof StepServices, argument?: unknown): Promise<T> {
  return new Promise((resolve, reject) => {
    waiting.set(++asked, ({ value, error }) => (error === undefined ? resolve(value as T) : reject(new Error(error))));
    tell({ type: "ask", number: asked, service, argument });
  });
}

/** Those of one step. Once it has ended they never answer, so that nothing of it can reach the next. */
function servicesUntil(ended: AbortSignal): StepServices {
  const asking =
    <T>(service: keyof StepServices) =>
    (argument?: unknown): Promise<T> =>
      ended.aborted ? new Promise(() => undefined) : ask(service, argument);
  return { fetch: asking("fetch"), token: asking("token"), save: asking("save") };
}

/** Watches for what a step may leave running or lying about. The result says whether the process is as it was before. */
function watchLeftovers(): () => boolean {
  const globals = (): unknown[] => [
    process.cwd(),
    ...Reflect.ownKeys(globalThis),
    ...Object.values<unknown>(globalThis),
    ...process.eventNames().map((name) => process.listenerCount(name)),
  ];
  const [before, active] = [globals(), process.getActiveResourcesInfo().length];
  const timers: { _destroyed?: boolean }[] = [];
  let hasStarted = false;
  const hook = createHook({
    init(_id, type, _trigger, resource): void {
      if (type === "Timeout" || type === "Immediate") timers.push(resource);
      hasStarted ||= /^(PROCESSWRAP|WORKER|TCP|PIPE|UDP|FSEVENT|STATWATCHER)/.test(type);
    },
  }).enable();
  return () => {
    hook.disable();
    const after = globals();
    const isBusy =
      hasStarted ||
      waiting.size > 0 ||
      timers.some(({ _destroyed }) => !_destroyed) ||
      process.getActiveResourcesInfo().length > active;
    return !isBusy && after.length === before.length && after.every((value, at) => Object.is(value, before[at]));
  };
}

/** An error's message, its cause's, and its place in the user's source. Its other fields may hold anything. */
function describe(error: unknown): string {
  const { message, stack, cause } = (error ?? {}) as { message?: unknown; stack?: unknown; cause?: unknown };
  if (typeof message !== "string") return typeof error === "string" ? error : "a value that is no Error";
  const frames = [...String(stack).matchAll(/^\s+at (?:.*? \()?(?:async )?(\/.*?):(\d+:\d+)\)?$/gm)]
    .filter(([, path]) => path !== __filename && path !== bundle)
    // The source map's paths are from the project folder, and Node resolves them from the bundle's.
    .map(([, path = "", place]) => `${relative(dirname(bundle), path)}:${place}`);
  const own = frames.filter((one) => !one.includes("node_modules/"));
  const places = own.length > 0 ? own.slice(0, 3) : frames.slice(0, 1);
  const said = cause instanceof Error ? `${message}: ${cause.message}` : message;
  return places.length === 0 ? said : `${said} (at ${places.join(", from ")})`;
}

function finish(outcome: StepOutcome, reusable: boolean): void {
  busy = false;
  // It leads a group of its own, which holds whatever the step has started.
  if (!reusable) process.once("exit", () => process.kill(-process.pid, "SIGKILL"));
  tell({ type: "done", outcome, reusable }, () => reusable || process.exit());
}

async function run({ step, context, env }: StepCall): Promise<void> {
  busy = true;
  for (const name of Object.keys(process.env)) if (env[name] === undefined) delete process.env[name];
  for (const [name, value] of Object.entries(env)) if (value !== undefined) process.env[name] = value;
  const ended = new AbortController();
  const isAsBefore = watchLeftovers();
  try {
    const load = createRequire(bundle);
    // Each step gets the module anew, as it would in a process of its own.
    delete load.cache[load.resolve(bundle)];
    const module = load(bundle) as Record<string, unknown>;
    const returned = await callStep(
      module,
      step,
      JSON.parse(context) as object,
      servicesUntil(ended.signal),
      stopping.signal,
    ).finally(() => ended.abort());
    finish(
      { returned: step === "destroy" ? undefined : JSON.stringify(returned) },
      isAsBefore() && !stopping.signal.aborted,
    );
  } catch (error) {
    finish({ thrown: describe(error) }, false);
  }
}

// Node sets these up at their first use, which would look like the doing of a step.
void [process.stdout, process.stderr, Request, Object.values(globalThis)];
process.on("message", (message: ToWorker) => {
  if (message.type === "call") return void run(message.call);
  waiting.get(message.number)?.(message);
  waiting.delete(message.number);
});
process.on("uncaughtException", (error) => (busy ? finish({ thrown: describe(error) }, false) : process.exit(1)));
process.on("SIGTERM", () => (busy ? stopping.abort() : process.exit()));
process.on("disconnect", () => process.exit());
