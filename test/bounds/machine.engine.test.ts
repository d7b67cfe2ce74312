import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { TerraformIterator, TerraformStack } from "cdktf";
import { RestResource, trackRemovals } from "cdktf-scripted";
import { explain } from "../../lib/core/diagnostics";
import { writeFile } from "../../lib/runtime/processes/files";
import { againFile } from "../../lib/state/pending";
import { scratchFolder } from "../support/clean-up";
import { command } from "../support/cli";
import { serve } from "../support/http";
import { driftIn, world } from "../support/world";

test("a list of 20 MB, in one page or in many, is read in a heap of 256 MB, with its long ids exact", async () => {
  const [count, first] = [40_000, 9_007_199_254_740_993n];
  const item = (at: number, size = 1) =>
    `{"id":${first + BigInt(at)},"name":"item-${at}","size":${size},"note":"${"long text ".repeat(41)}","tags":["a","b"],"owner":{"login":"user-${at}"}}`;
  const items = Array.from({ length: count }, (_, at) => item(at));
  expect(items.join().length).toBeGreaterThan(20e6);
  const { url } = await serve(({ method, url: path }) => {
    if (method === "POST") return [201, items.at(-1)];
    if (path === "/one") return [200, `[${items}]`];
    const page = Number(path.split("=")[1] ?? 0);
    return [
      200,
      `[${items.slice(page * 2000, (page + 1) * 2000)}]`,
      page < 19 ? { link: `</many?p=${page + 1}>; rel="next"` } : {},
    ];
  });
  const { code, env, deployment, state } = await world();
  env.NODE_OPTIONS = "--max-old-space-size=256";
  const body = { name: `item-${count - 1}`, size: 1 };
  await code(({ rest }) => {
    for (const id of ["one", "many"])
      rest(id, { auth: undefined, baseUrl: url, path: `/${id}`, body, find: { where: { id: "{id}" } } });
  }).deploy();
  expect(state()).toContain(String(first + BigInt(count - 1)));
  // Drift has each list read twice.
  items[count - 1] = item(count - 1, 2);
  expect(driftIn(await deployment.plan())).toEqual(["size", "size"]);
});

test("a temporary folder that cannot be used is named, with the cause", async () => {
  const { code } = await world();
  const cwd = join(code(({ thing }) => thing("a")).folder, "cdktf.out/stacks/prod");
  const TMPDIR = join(scratchFolder(), 'a "disk"');
  mkdirSync(TMPDIR);
  const onDisk = async (options: string, verb: string) => {
    const script = `mount -t tmpfs -o ${options} none "$TMPDIR" && { head -c 9000 /dev/zero >"$TMPDIR/x"; } 2>/dev/null; sh scripted/hook.sh a - ${verb}`;
    return command(["unshare", "--map-root-user", "--mount", "sh", "-c", script], { cwd, env: { TMPDIR } });
  };
  const errorIn = async (options: string) => JSON.parse((await onDisk(options, "look-up")).stdout).error;
  expect(await errorIn("nr_inodes=2")).toMatch(/a 'disk' \(No space left on device\).* \[set-up]$/);
  expect(await errorIn("ro")).toMatch(/a 'disk' \(Read-only file system\).* \[set-up]$/);
  expect(await errorIn("size=4k")).toMatch(
    /a 'disk'\/.* its disk is full \(ENOSPC\)\. Fix that, and run again\. \[set-up]$/,
  );
  expect(await onDisk("size=4k", "create")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`${TMPDIR}/cdktf-scripted-`),
  });
});

test("a write to a full disk names its file", async () => {
  const error = await Promise.resolve()
    .then(() => writeFile("/dev/full", "a"))
    .catch(explain);
  expect(error).toBe("/dev/full cannot be used, as its disk is full (ENOSPC). Fix that, and run again. [set-up]");
});

test("a long construct id in a stack with a long id can be removed, and a shorter one keeps its file's name", async () => {
  const { deployment } = await world();
  const apply = (ids: string[]) =>
    deployment
      .synth((app) => {
        const stack = new TerraformStack(app, "s".repeat(230));
        trackRemovals(stack);
        for (const id of ids) new RestResource(stack, id, { baseUrl: url, path: "/things", read: false, body: {} });
      })
      .deploy();
  const { url, seen } = await serve(() => [200, { id: seen.length }]);
  await apply(["a".repeat(210), "b".repeat(300)]);
  await apply([]);
  await apply([]);
  expect(seen.map(({ method }) => method)).toEqual(["POST", "POST", "DELETE", "DELETE"]);
  expect(againFile("a".repeat(245))).toBe(`${"a".repeat(245)}.again`);
});

test("control characters in a key reach neither the log nor an error", async () => {
  const { code } = await world();
  const { url } = await serve(({ body }) => (body.includes("bad") ? [400] : [201, { id: "1" }]));
  const forEach = TerraformIterator.fromList(["a\u001b[2J\u0000b", "bad\u001b[2J\u0000"]);
  const output = await code(({ rest }) =>
    rest("a", { auth: undefined, baseUrl: url, forEach, body: { name: forEach.key } }),
  )
    .deploy()
    .catch((error: Error) => error.message);
  expect(output).toContain("prod/a[a\\u001b[2J\\u0000b]: POST");
  expect(output).toContain("prod/a[bad\\u001b[2J\\u0000]: create failed");
  expect([output.includes("\u001b"), output.includes("\u0000")]).toEqual([false, false]);
});
