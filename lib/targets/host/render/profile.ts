import { quote } from "shlex";
import { BRAND } from "../../../posture/layout";
import { HOST } from "../host-paths";

function exported(variables: Readonly<Record<string, string>>): string {
  return Object.entries(variables)
    .map(([name, value]) => `export ${name}=${quote(value)}\n`)
    .join("");
}

/** For every login. A brain's own variables come from a file that only that brain can read. */
export function loginProfile(variables: Readonly<Record<string, string>>): string {
  return `# ${BRAND} environment. Written by horizon-iac.
${exported(variables)}case ":$PATH:" in
  *":$HORIZON_BIN:"*) ;;
  *) if [ -x "$HORIZON_BIN" ]; then export PATH="$HORIZON_BIN:$PATH"; fi ;;
esac
if [ -r "${HOST.environments}/\${LOGNAME:-}.sh" ]; then . "${HOST.environments}/$LOGNAME.sh"; fi
`;
}

export function brainProfile(variables: Readonly<Record<string, string>>): string {
  return `# ${BRAND} brain environment. Written by horizon-iac.\n${exported(variables)}`;
}
