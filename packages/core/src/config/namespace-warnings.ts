/** Rules under `namespaces` that let a namespace become more than it is, or reach what is a neighbour's. */

import { actionCovers, resourceCovers } from "../documents/iam-policy/covers.ts";
import { matchesPattern } from "../pattern.ts";
import { formatPrincipalRef } from "../principals.ts";
import type { NamespaceRule } from "./namespaces.ts";

const ESCALATIONS = [
  {
    effect: "change IAM",
    actions: [
      ...["Role", "User", "Group"].flatMap((holder) => [`iam:Attach${holder}Policy`, `iam:Put${holder}Policy`]),
      ...["CreatePolicyVersion", "SetDefaultPolicyVersion", "UpdateAssumeRolePolicy", "AddUserToGroup"].map(
        (name) => `iam:${name}`,
      ),
      ...["CreateAccessKey", "CreateLoginProfile", "UpdateLoginProfile", "TagRole", "TagUser"].map(
        (name) => `iam:${name}`,
      ),
      ...["Put", "Delete"].map((verb) => `iam:${verb}RolePermissionsBoundary`),
    ],
  },
  { effect: "hand a role to a service, and so act as that role", actions: ["iam:PassRole"] },
  {
    effect: "give itself access to a cluster",
    actions: ["CreateAccessEntry", "UpdateAccessEntry", "AssociateAccessPolicy", "TagResource"]
      .concat("CreatePodIdentityAssociation", "UpdatePodIdentityAssociation")
      .map((name) => `eks:${name}`),
  },
  { effect: "assume any role that trusts its account", actions: ["sts:AssumeRole"], onAny: "iam:::role/*" },
  { effect: "run code as any function's role", actions: ["lambda:UpdateFunctionCode"], onAny: "lambda:::function:*" },
  {
    effect: "run code as any instance's role",
    actions: ["ssm:SendCommand", "ssm:StartSession"],
    onAny: "ec2:::instance/*",
  },
];

/** Whether it reaches a resource of that service and type whatever its name, in some region and account. */
function reachesAny(resource: string, sample: string): boolean {
  const anywhere = resource.replace(/^arn:[^:]*:([^:]*):[^:]*:[^:]*:/, "arn:aws:$1:::");
  return resourceCovers(anywhere, `arn:aws:${sample}`);
}

function aboutActions({ actions, resources }: NamespaceRule): string[] {
  return actions.flatMap((action) => {
    const found = ESCALATIONS.find(
      ({ actions: risky, onAny }) =>
        risky.some((one) => actionCovers(action, one)) && (!onAny || resources.some((one) => reachesAny(one, onAny))),
    );
    return found ? `${action} lets a namespace ${found.effect}, unless the boundary denies it.` : [];
  });
}

const POWERFUL = ["AdministratorAccess", "PowerUserAccess", "IAMFullAccess"];

function aboutBreadth({ match, policies, roles, trusts, names, adopts }: NamespaceRule): string[] {
  const isAny = (name: string) => /^\*+$/.test(name);
  const powerful = (policy: string) => POWERFUL.find((name) => actionCovers(policy.replace(/^.*?:policy\//, ""), name));
  return [
    ...match
      .filter((pattern) => matchesPattern(pattern, "kube-system"))
      .map((pattern) => `${pattern} matches kube-system, whose service accounts are those of the cluster's add-ons.`),
    ...policies.flatMap((policy) => (powerful(policy) ? `${policy} lets a namespace attach ${powerful(policy)}.` : [])),
    ...roles
      .filter(({ path, name }) => isAny(name) && (!path || path === "/**/"))
      .map((ref) => `${formatPrincipalRef(ref)} lets a namespace run as any such role, with no boundary.`),
    ...trusts
      .filter((trusted) => trusted === "*" || /^arn:[^:]*:\w+::\d*\*/.test(trusted))
      .map((trusted) => `${trusted} lets a namespace open its roles to other people's accounts.`),
    ...names.filter(isAny).map((name) => `The name ${name} lets a namespace take a name that other policies rely on.`),
    ...adopts
      .filter((adopted) => isAny(adopted.replace(/^\w+\//, "")))
      .map((adopted) => `${adopted} lets a namespace put forward anyone's for adoption.`),
  ];
}

export const patternsOfNamespaceRule = (rule: NamespaceRule) => ({
  namespace: rule.match,
  resource: rule.resources,
  policy: rule.policies,
  role: rule.roles.map(formatPrincipalRef),
  name: [...rule.names, ...rule.adopts],
  trust: rule.trusts,
});

/** A wildcard that nothing parts from `{namespace}` but characters which a namespace's name may hold. */
const RUNS_ON = /\{namespace\}([a-z\d-]*)[*?]/;
const RUNS_IN = /[*?]([a-z\d-]*)\{namespace\}/;

function aboutNeighbours(rule: NamespaceRule): string[] {
  const { namespace: _, ...owned } = patternsOfNamespaceRule(rule);
  return Object.values(owned)
    .flat()
    .flatMap((pattern) => {
      const [after, before] = [RUNS_ON.exec(pattern)?.[1], RUNS_IN.exec(pattern)?.[1]];
      if (after === undefined && before === undefined) return [];
      const neighbour = after === undefined ? `x${before}web` : `web${after}x`;
      return `With ${pattern}, a namespace web also reaches what belongs to ${neighbour}. Put / or _ between {namespace} and the wildcard.`;
    });
}

export const aboutNamespaceRule = (rule: NamespaceRule): string[] => [
  ...aboutActions(rule),
  ...aboutBreadth(rule),
  ...aboutNeighbours(rule),
];
