export type { HorizonHostProps } from "./host";
export type { HorizonFleetProps } from "./fleet";
export type { HorizonDockerProps } from "./docker";
export type { HorizonImagesProps, Images } from "./images";
export type { HorizonKubernetesProps } from "./kubernetes";
export type { BootDataProps } from "./boot-data";
