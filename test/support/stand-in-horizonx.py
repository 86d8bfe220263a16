"""Stands in for HorizonX's command line and records, with a custom agent or Claude Code, and shell validators."""
import argparse, http.server, json, os, sqlite3, subprocess, sys, time, uuid
import yaml

parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["run", "serve"])
parser.add_argument("task", nargs="?")
for option in ["db", "resume", "workspace-root", "host", "port"]:
    parser.add_argument(f"--{option}")
args = parser.parse_args()

if args.command == "serve":
    class Dashboard(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["authorization"] == f"Bearer {os.environ['HORIZONX_OPERATOR_TOKEN']}" else 401)
            self.end_headers()
    http.server.HTTPServer((args.host, int(args.port)), Dashboard).serve_forever()

db = sqlite3.connect(args.db, isolation_level=None, timeout=30)
db.executescript("""PRAGMA journal_mode=WAL;
CREATE TABLE IF NOT EXISTS runs (id PRIMARY KEY, task_snapshot, status, started_at);
CREATE TABLE IF NOT EXISTS sessions (id PRIMARY KEY, run_id, status);
CREATE TABLE IF NOT EXISTS goals (run_id, id, status, PRIMARY KEY (run_id, id));
CREATE TABLE IF NOT EXISTS validations (run_id, validator, decision);
CREATE TABLE IF NOT EXISTS hitl_events (id PRIMARY KEY, run_id, triggered_at, trigger, resolved_at, decision, operator);""")
sql = lambda text, *values: db.execute(text, values).fetchall()
new_id = lambda kind: f"{kind}-{uuid.uuid4().hex[:12]}"

task = yaml.safe_load(open(args.task))
run = args.resume or new_id("run")
workspace = f"{args.workspace_root}/{run}"
env = {name: os.environ[name] for name in task["environment"]["inherit_env"] if name in os.environ}
shell = lambda command: subprocess.run(command, shell=True, cwd=workspace, env=env).returncode
mark = lambda status: sql("UPDATE runs SET status = ? WHERE id = ?", status, run)


def end(status):
    mark(status)
    sys.exit(0)  # As in the older HorizonX, the exit status tells nothing.


if args.resume:
    assert sql("SELECT task_snapshot FROM runs WHERE id = ?", run) == [(json.dumps(task),)], "another task"
    mark("running")
else:
    sql("INSERT INTO runs VALUES (?, ?, 'running', ?)", run, json.dumps(task), time.time())
    os.makedirs(workspace)
    if repository := task.get("repository"):
        subprocess.run(["git", "-C", repository["path"], "worktree", "add", "-b", repository["branch"], workspace], check=True)
    if any(shell(command) for command in task["environment"]["setup_commands"]):
        end("failed")
    if os.path.exists(f"{workspace}/goals.json"):
        for goal in json.load(open(f"{workspace}/goals.json"))["nodes"]:
            sql("INSERT INTO goals VALUES (?, ?, 'pending')", run, goal)


def validate(stage):
    for validator in task.get("milestone_validators", []):
        if validator.get("runs", "after_every_session") == stage:
            decision = validator.get("on_fail", "pause_for_hitl") if shell(validator["config"]["command"]) else "continue"
            sql("INSERT INTO validations VALUES (?, ?, ?)", run, validator["id"], decision)
            if decision != "continue":
                return decision


def pause():
    event = new_id("hitl")
    sql("INSERT INTO hitl_events (id, run_id, triggered_at, trigger) VALUES (?, ?, ?, 'validator_paused')", event, run, time.time())
    mark("paused_hitl")
    while not (decided := sql("SELECT decision FROM hitl_events WHERE id = ? AND resolved_at IS NOT NULL", event)):
        time.sleep(0.05)
    end("aborted") if decided == [("abort",)] else mark("running")


goals = sql("SELECT id, status FROM goals WHERE run_id = ? AND id != 'g.root' ORDER BY rowid", run) or [("", "")]
for goal in [goal for goal, status in goals if status != "done"]:
    while True:
        session = new_id("sess")
        sql("INSERT INTO sessions VALUES (?, ?, 'running')", session, run)
        agent = task["agent"]
        command = ["claude", "-p", "--model", agent["model"]] if agent["type"] == "claude_code" else [*agent["extra"]["command"], goal]
        failed = subprocess.run(command, input=task["prompt"].encode(), cwd=workspace, env=env).returncode
        sql("UPDATE sessions SET status = ? WHERE id = ?", "errored" if failed else "completed", session)
        if validate("after_every_session") != "pause_for_hitl":
            break
        pause()
    sql("UPDATE goals SET status = 'done' WHERE run_id = ? AND id = ?", run, goal)
sql("UPDATE goals SET status = 'done' WHERE run_id = ?", run)
end("paused_hitl" if validate("final") == "pause_for_hitl" else "completed")
