/** Without its `user:` or `group:`. */
export function nameOfPrincipal(principal: string): string {
  return principal.replace(/^(user|group):/, "");
}

/** The group in `group:NAME`. Any other operator is an account. */
export function groupOfOperator(operator: string): string | undefined {
  return /^group:(.*)/s.exec(operator)?.[1];
}
