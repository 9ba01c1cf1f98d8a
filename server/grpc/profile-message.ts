import { isEmpty, listField, type Mapping, objectField, textField, withFields, withObject } from './documents.js';

export interface ProfileMessage {
  id: string;
  name: string;
  ignition_id: string;
  cloud_id: string;
  generic_id: string;
  boot: { kernel: string; initrd: string[]; args: string[] } | null;
}

const NO_BOOT = { kernel: '', initrd: [], args: [] };

export const profileMapping: Mapping<ProfileMessage> = {
  read(id, document) {
    const boot = objectField(document, 'boot');
    return {
      id,
      name: textField(document, 'name'),
      ignition_id: textField(document, 'ignition_id'),
      cloud_id: textField(document, 'cloud_id'),
      generic_id: textField(document, 'generic_id'),
      boot: boot
        ? { kernel: textField(boot, 'kernel'), initrd: listField(boot, 'initrd'), args: listField(boot, 'args') }
        : null,
    };
  },
  write({ id: _, boot: sent, ...texts }, document) {
    const boot = withFields(objectField(document, 'boot') ?? {}, sent ?? NO_BOOT);
    // The Terraform provider crashes if it sends an empty `boot` and reads none back.
    return withObject(withFields(document, texts), 'boot', sent || !isEmpty(boot) ? boot : undefined);
  },
};
