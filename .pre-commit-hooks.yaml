- id: horizon-iac-check
  name: horizon-iac check
  description: Refuses a commit whose declaration breaks an invariant. It runs the horizon-iac of your own project.
  entry: npx --no-install horizon-iac check
  args: [horizon.config.ts]
  language: system
  pass_filenames: false
  always_run: true
