export const [HOME, MEMBER, THIRD] = ["111122223333", "444455556666", "777788889999"];

export const DENIED = { code: "AccessDeniedException", status: 403, message: "Refused by a service control policy." };
