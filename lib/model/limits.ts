export const LIMITS = {
  brains: 5000,
  humans: 1000,
  grantsPerBrain: 1000,
  jobsPerBrain: 100,
  apisPerBrain: 50,
  /** ext4 holds an inode's ACLs in one block: 249 users with an access and a default entry each. */
  brainsPerPath: 240,
  /** In one map of a construct: its skills, say, or its teams. */
  entries: 500,
  textLength: 100_000,
  pathBytes: 1024,
} as const;
