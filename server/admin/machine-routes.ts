import { importMachines } from '../inventory/reimport.js';
import { machineDetailsSchema, machinePatchSchema, newMachineSchema } from '../inventory/schemas.js';
import { assign, requestOf } from './assignment.js';
import { explanationSchema } from './catalog-schemas.js';
import { STATUS } from './errors.js';
import { explanationOf } from './explain.js';
import { listMachines } from './machine-list.js';
import {
  assignmentResultSchema,
  assignmentSchema,
  importResultSchema,
  importSchema,
  machineListSchema,
  machineQuerySchema,
} from './machine-schemas.js';
import { type Route, route } from './route.js';
import type { AdminServices } from './services.js';

const MAX_IMPORT_BYTES = 64 * 1024 * 1024;

export function machineRoutes(services: AdminServices): Route[] {
  const { inventory, catalog, boot, bootOrigin } = services;
  const path = '/machines/{machine}';
  const result = machineDetailsSchema;
  return [
    route({
      name: 'listMachines',
      method: 'get',
      path: '/machines',
      summary: 'The machines that pass the filters, in the order of their ids',
      query: machineQuerySchema,
      result: machineListSchema,
      handle: ({ query }) => listMachines(inventory, query),
    }),
    route({
      name: 'addMachine',
      method: 'post',
      path: '/machines',
      summary: 'Describe a machine, which need not have been seen',
      body: newMachineSchema,
      status: STATUS.created,
      result,
      handle: ({ body }) => inventory.add(body),
    }),
    route({
      name: 'importMachines',
      method: 'post',
      path: '/machines/import',
      summary: 'Add or update, and enroll, all of these machines or none',
      body: importSchema,
      maxBodyBytes: MAX_IMPORT_BYTES,
      result: importResultSchema,
      handle: ({ body }) => importMachines(inventory, body.machines),
    }),
    route({
      name: 'getMachine',
      method: 'get',
      path,
      summary: 'A machine, by its name or any of its MACs, with its hardware and last boots',
      result,
      handle: ({ subject }) => inventory.get(subject),
    }),
    route({
      name: 'updateMachine',
      method: 'patch',
      path,
      summary: 'Change what operators say of a machine',
      body: machinePatchSchema,
      result,
      handle: ({ subject, body }) => inventory.update(subject, body),
    }),
    route({
      name: 'forgetMachine',
      method: 'delete',
      path,
      summary: 'Forget a machine',
      handle: ({ subject }) => inventory.forget(subject),
    }),
    route({
      name: 'enrollMachine',
      method: 'post',
      path: `${path}/enroll`,
      summary: 'Let claims take a machine',
      result,
      handle: ({ subject }) => inventory.enroll(subject),
    }),
    route({
      name: 'armReinstall',
      method: 'post',
      path: `${path}/reinstall`,
      summary: "Let a machine's next install overwrite its disk",
      result,
      handle: ({ subject }) => inventory.reinstall(subject),
    }),
    route({
      name: 'cancelReinstall',
      method: 'delete',
      path: `${path}/reinstall`,
      summary: 'Take a reinstall back',
      result,
      handle: ({ subject }) => inventory.reinstall(subject, { cancel: true }),
    }),
    route({
      name: 'assignProfile',
      method: 'post',
      path: `${path}/assign`,
      summary: "Make a group that gives a machine's MACs a profile",
      body: assignmentSchema,
      status: STATUS.created,
      result: assignmentResultSchema,
      handle: async ({ subject, body }) => ({ group: await assign(services, inventory.get(subject), body) }),
    }),
    route({
      name: 'explainMachine',
      method: 'get',
      path: `${path}/explain`,
      summary: 'What a machine would get now, and why',
      result: explanationSchema,
      handle: ({ subject }) => explanationOf(catalog, boot, requestOf(inventory.get(subject), bootOrigin)),
    }),
  ];
}
