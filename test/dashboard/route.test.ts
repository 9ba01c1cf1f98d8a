import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { href, routeOf } from '../../server/dashboard/route.js';
import { holds } from '../support/property.js';

const text = fc.string({
  minLength: 1,
  unit: fc.oneof(fc.constantFrom(...'/?#%+&= '), fc.string({ unit: 'grapheme', minLength: 1, maxLength: 1 })),
});

holds(
  t,
  'any id and search survive the address bar',
  fc.property(text, text, (id, search) => {
    const route = routeOf(new URL(href('groups', id, { search }), 'http://127.0.0.1/').hash);
    return isDeepStrictEqual([route.section, route.id, route.query.get('search')], ['groups', id, search]);
  }),
);

holds(
  t,
  'any address leads to some page',
  fc.property(text, (typed) => routeOf(`#/${typed}`).section !== ''),
);
