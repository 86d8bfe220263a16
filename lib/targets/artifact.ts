/** A file that `synth` writes. */
export interface Artifact {
  readonly name: string;
  readonly content: string;
  readonly mode: number;
  /** A later run leaves it in place, since something may still be using it. */
  readonly lasting?: boolean;
}

export function textArtifact(name: string, content: string): Artifact {
  return { name, content, mode: 0o644 };
}
