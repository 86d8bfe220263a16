import type { ConfigMap, KeyToPath } from "kubernetes-types/core/v1";
import { digestOf } from "../../model/digest";
import type { ManagedFiles } from "../container/brain-spec";
import { unlessEmpty } from "./deployment";

/** A key cannot hold a slash. */
const keyOf = (path: string): string => `kit-${digestOf(path).slice(0, 16)}`;

export function configMapData({ files, kit }: ManagedFiles): Pick<ConfigMap, "data" | "binaryData"> {
  const [data, binaryData]: [Record<string, string>, Record<string, string>] = [{ ...files }, {}];
  for (const { path, content } of kit) {
    if (typeof content === "string") data[keyOf(path)] = content;
    else binaryData[keyOf(path)] = content.toString("base64");
  }
  return { data, binaryData: unlessEmpty(binaryData) };
}

/** Where a pod gets each key. */
export function configMapItems({ files, kit }: ManagedFiles): KeyToPath[] {
  return [
    ...Object.keys(files).map((key) => ({ key, path: key })),
    ...kit.map(({ path, executable }) => ({ key: keyOf(path), path, mode: executable ? 0o755 : undefined })),
  ];
}
