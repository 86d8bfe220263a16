export { Brain, type BrainProps } from "./constructs/brain";
export {
  type DriftCheckProps,
  HorizonInstall,
  type HorizonInstallProps,
  type PostureProps,
  type PostureRuleProps,
  type RetirementProps,
  type SourceProps,
} from "./constructs/horizon-install";
export { Project, type ProjectProps } from "./constructs/project";
export { ProjectGrant, type ProjectGrantOptions, type ProjectGrantProps } from "./constructs/project-grant";
export { type Fault, HorizonError } from "./model/faults";
export { type Param, param } from "./model/param";
export { BrainJob, type BrainJobProps, type Route, type SecretUses } from "./constructs/brain-job";
export { MonitorService, type MonitorServiceProps } from "./constructs/monitor-service";
export {
  BrainPod,
  type BrainPodProps,
  type KubernetesShape,
  type PodProps,
  type Quantities,
  type SecretSource,
} from "./constructs/brain-pod";
export { loadInstall } from "./documents/declaration";
export { loadInventory } from "./documents/inventory";
export type { InventoryHost } from "./fleet/inventory";
export { AgentTeam, type AgentTeamProps } from "./constructs/agent-team";
export type { ModelsProps, Prose, ScopeProps } from "./constructs/scope-props";
export type * from "./constructs/tool-props";
export type { TeamAnnotation, TeamLoop, TeamStep } from "./model/team";
export { ApiGrant, type ApiGrantProps } from "./constructs/api-grant";
export {
  LongTask,
  type LongTaskProps,
  type PluginKind,
  type TaskDefinition,
  type TaskGoal,
} from "./constructs/long-task";
export type * from "./constructs/graph-props";
export { type Domain, type GateProps, Policy, type PolicyProps, type TargetClass } from "./constructs/policy";
export type { ApiModel, BrainModel, GrantModel, JobModel, Model, PodModel, ProjectModel } from "./model/model";
export type { Selector } from "./model/selection";
export type { Rights } from "./model/posture-schema";
export type { ContainerLayout } from "./targets/container/image-paths";
export type { Invariant, Violation } from "./policy/invariant";
