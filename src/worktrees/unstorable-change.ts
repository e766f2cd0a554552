import { UserError } from "../util/errors.ts";

/** The files hold something that cannot be committed. Doing the same work again would end the same way. */
export class UnstorableChange extends UserError {
  override readonly name: string = "UnstorableChange";
}
