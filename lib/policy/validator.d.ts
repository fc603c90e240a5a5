// The type of `#validators/NAME`, which the build compiles from `config/schemas/NAME.schema.json`.
import type { ValidateFunction } from 'ajv';

declare const validate: ValidateFunction;
export default validate;
