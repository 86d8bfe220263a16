/* An entry point imports this first, so that a missing engine is named before any other import fails on it. */
import { requirePeer } from "../binding/peers";

requirePeer("horizon-iac/pulumi", "@pulumi/pulumi");
