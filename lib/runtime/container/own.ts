import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { posix } from "node:path";
import { jobLabel, quoted, refuse } from "../../model/faults";
import { routesOf, secretUsesOf, webhooksOf } from "../../model/model";
import { isBelow } from "../../model/paths";
import { OWN_STATE, workspaceOf } from "../../posture/layout";
import { type BrainSpec, launcherName } from "../../targets/container/brain-spec";
import { IMAGE } from "../../targets/container/image-paths";
import { EXIT, type Report } from "../../targets/host/report";
import { jobObjectName } from "../../targets/kubernetes/names";
import { finish } from "../commands/finish";
import { refuseRerun } from "../long-tasks/controls";
import { unlessMissing } from "../system/descriptors";
import { packWork, unpackWork, type Work } from "../system/work-archive";
import { furnishWorkspace, linksOf } from "./furnish";
import { report } from "./job";
import { keepInContainer, taskCommands } from "./long-task";
import { operatorCommands } from "./operate";
import { preparePod } from "./prepare";
import { proveContainer } from "./proof";
import { postByProxy } from "./proxy-post";
import { logRecord } from "./records";
import { brainIn, type Call, type Command, jobOf, type Site } from "./site";
import { Supervisor } from "./supervisor";
import { readParams, readSecrets } from "./values";

function ownSite({ install, brain, secretFiles, companion, judged = [] }: BrainSpec): Site {
  const webhooks = brain.jobs.flatMap(webhooksOf);
  const params = webhooks.flatMap((one) => (typeof one === "object" && "param" in one ? one.param : []));
  return {
    install,
    brains: [brain],
    judges: ({ name }) => judged.includes(name),
    state: `${workspaceOf(install.root, brain.name)}/${OWN_STATE}`,
    record: (fields) => {
      if (fields.event !== "operator_command") logRecord(install.root, fields);
    },
    post: companion?.limited ? postByProxy : undefined,
    values: () => ({ params: readParams(params), secrets: readSecrets(secretFiles) }),
    launch: (_, job, terminal) => {
      const folder = mkdtempSync("/tmp/horizon_aios_");
      for (const secret of new Set(secretUsesOf(brain, job).map((use) => use.secret)))
        symlinkSync(secretFiles[secret] ?? "", `${folder}/${secret}`);
      return {
        argv: [...(terminal ? [] : ["setsid", "--wait"]), "sh", `${IMAGE.managed}/${launcherName(job?.name)}`],
        env: { ...process.env, CREDENTIALS_DIRECTORY: folder },
        end: () => rmSync(folder, { recursive: true, force: true }),
      };
    },
  };
}

async function serve(spec: BrainSpec, site: Site): Promise<Report | number> {
  rmSync(IMAGE.brainReady, { force: true });
  const report = await proveContainer(spec);
  if (report.status !== EXIT.clean) return report;
  finish({ ...report, command: "serve" }, false);
  try {
    furnishWorkspace(spec);
  } catch (error) {
    // The brain can spoil its own files, and a full volume can only be emptied from inside.
    console.error(`Note: the workspace's links and seeds are incomplete (${(error as Error).message}).`);
  }
  const supervisor = new Supervisor();
  if (spec.supervises) supervisor.runJobsOf(site);
  if (spec.command) {
    const { argv, env } = site.launch(spec.brain, undefined, true);
    supervisor.lead([...argv, ...spec.command], env);
  }
  writeFileSync(IMAGE.brainReady, "");
  return EXIT.clean;
}

function workOf(spec: BrainSpec, site: Site, call: Call): Work {
  const { name: brain } = brainIn(site, call);
  const folder = workspaceOf(spec.install.root, brain);
  const files = Object.keys(spec.managed).filter((path) => isBelow(path, folder));
  const managed = [...files.map((path) => posix.relative(folder, path)), ...linksOf(spec).keys(), OWN_STATE];
  return { brain, folder, managed, asBrain: (argv) => argv };
}

/** A brain's own container or pod. All of it runs as the brain. */
export function ownCommands(spec: BrainSpec): Record<string, Command> {
  const site = ownSite(spec);
  const { job, run, ...others } = operatorCommands(site);
  const runInPod: Command = (call) => {
    const [brain, { name, task }] = [spec.brain.name, jobOf(brainIn(site, call), call)];
    if (task) refuseRerun(brain, name);
    const fix = `run \`kubectl create job NAME --from=cronjob/${jobObjectName(brain, name)}\``;
    return refuse({ construct: jobLabel(brain, name), field: "run", problem: "runs in a container of its own", fix });
  };
  const provenJob: Command = async (call) => {
    const proof = await proveContainer(spec);
    const unprepared = unlessMissing(() => readFileSync(IMAGE.unprepared, "utf8"));
    mkdirSync(site.state, { recursive: true, mode: 0o700 });
    if (proof.status === EXIT.clean && unprepared === undefined)
      return jobOf(spec.brain, call).task ? keepInContainer(site, call, !spec.supervises) : job(call);
    const failed = jobOf(spec.brain, call);
    const run = { brain: spec.brain.name, job: failed.name };
    if (unprepared !== undefined) {
      console.error(unprepared);
      await report(site, spec.brain, failed, run, { result: "clone-failed" });
      return EXIT.error;
    }
    // A command would run in a container that is not isolated.
    const route = routesOf(failed).failure;
    const notify = typeof route === "object" && "command" in route ? "silent" : route;
    await report(site, spec.brain, { ...failed, notify }, run, { result: "not-isolated" });
    return proof;
  };
  const exportWork: Command = (call) => {
    const packed = packWork(workOf(spec, site, call));
    const written = spec.brain.grants.filter(({ access }) => access === "write");
    const notices = written.map(
      ({ path }) => `The project ${quoted(path)} is not in the archive. Push or copy its changes.`,
    );
    return { ...packed, notices: [...packed.notices, ...notices] };
  };
  return {
    serve: () => serve(spec, site),
    prepare: ({ operands }) => preparePod(spec, operands.length > 0),
    verify: () => proveContainer(spec, true),
    export: exportWork,
    import: (call) => unpackWork(workOf(spec, site, call)),
    job: provenJob,
    run: spec.supervises ? run : runInPod,
    ...others,
    ...taskCommands(site),
  };
}
