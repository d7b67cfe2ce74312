// A real Apache Superset on loopback, with SQLite in a scratch folder. Its telemetry is in its pages, which nothing loads here.
import { execFileSync, spawn } from "node:child_process";
import { delimiter, join } from "node:path";
import { afterTest, scratchFolder, writeFiles } from "../../test/support/clean-up";
import { ROOT } from "../../test/support/cli";
import { deadUrl } from "../../test/support/http";
import { until } from "../../test/support/waiting";

const configOf = (folder: string) => `SECRET_KEY = "planted-superset-key-that-is-long-enough"
SQLALCHEMY_DATABASE_URI = ${JSON.stringify(`sqlite:///${join(folder, "superset.db")}`)}
WTF_CSRF_ENABLED = False
TALISMAN_ENABLED = False
RATELIMIT_ENABLED = False
FAB_ADD_SECURITY_API = True
# So that a database may be a SQLite file.
PREVENT_UNSAFE_DB_CONNECTIONS = False
# With no queue, no report is ever sent.
CELERY_CONFIG = None
ALERT_REPORTS_NOTIFICATION_DRY_RUN = True
FEATURE_FLAGS = {
    "TAGGING_SYSTEM": True,
    "ALERT_REPORTS": True,
    "EMBEDDED_SUPERSET": True,
    "THUMBNAILS": False,
    "SLACK_ENABLE_AVATARS": False,
}
`;

export async function startSuperset() {
  execFileSync("sh", [join(ROOT, "tools/targets/setup-superset.sh")], { stdio: "inherit" });
  const [url, folder] = [await deadUrl(), scratchFolder()];
  writeFiles(folder, { "config.py": configOf(folder) });
  const env = {
    PATH: [join(ROOT, ".tools/superset/bin"), process.env.PATH].join(delimiter),
    HOME: folder,
    FLASK_APP: "superset",
    SUPERSET_HOME: folder,
    SUPERSET_CONFIG_PATH: join(folder, "config.py"),
    SCARF_ANALYTICS: "false",
  };
  const login = { username: "operator", password: "planted-superset-password", provider: "db" };
  const admin = {
    username: login.username,
    password: login.password,
    firstname: "A",
    lastname: "B",
    email: "a@example.org",
  };
  const flags = Object.entries(admin).map(([name, value]) => `--${name}=${value}`);
  for (const words of [["db", "upgrade"], ["fab", "create-admin", ...flags], ["init"]])
    execFileSync("superset", words, { cwd: folder, env, stdio: "pipe" });
  const server = spawn("gunicorn", ["--bind", new URL(url).host, "superset.app:create_app()"], {
    cwd: folder,
    env,
    stdio: "ignore",
  });
  // SIGKILL would leave its worker running.
  afterTest(async () => {
    server.kill("SIGQUIT");
    await until(() => server.exitCode !== null || server.signalCode !== null, 30, 100);
  });
  await until(async () => (await fetch(`${url}/health`).catch(() => undefined))?.ok, 120, 200);

  const send = async (method: string, path: string, body?: unknown, token?: string) => {
    const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
    const reply = await fetch(`${url}/api/v1${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
      redirect: "manual",
    });
    return { status: reply.status, body: await reply.json().catch(() => undefined) };
  };
  /** It logs in each time, since a token lasts 15 minutes. */
  const call = async (method: string, path: string, body?: unknown) =>
    send(method, path, body, (await send("POST", "/security/login", login)).body.access_token);
  /** The first column of a query of its own database, for what its API does not show. */
  const stored = (query: string, value: string) => {
    const script =
      "import sqlite3, sys\nfor row in sqlite3.connect('superset.db', isolation_level=None).execute(sys.argv[1], sys.argv[2:]): print(row[0])";
    return (
      execFileSync("python3", ["-c", script, query, value], { cwd: folder, env, encoding: "utf8" }).trim() || undefined
    );
  };
  return { url, folder, login, call, stored };
}
