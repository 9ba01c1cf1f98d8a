// Writes schemas/ from the zod schemas. A test fails while the two differ.
import { writeFileSync } from 'node:fs';
import { clusterJsonSchema } from '../dist/cluster/spec/schema.js';
import { jsonSchemas } from '../dist/model/schemas.js';

for (const [name, schema] of Object.entries({ ...jsonSchemas(), 'cluster.schema.json': clusterJsonSchema() })) {
  writeFileSync(new URL(`../schemas/${name}`, import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);
}
