#!/usr/bin/env node
import { createProgram } from "./commands/program";
import { fail, guardProcess } from "./failure";

guardProcess();
createProgram().parseAsync().catch(fail);
