// Written by cdktf-scripted generate from apis/gitea.api.json. Change that file, and not this one.
import type * as cdktf from "cdktf";
import * as scripted from "cdktf-scripted";
import type * as constructs from "constructs";

/** A value, or a Terraform reference to one. */
type Value<T> = T | cdktf.IResolvable;

/** Made by `POST /orgs`. */
export class Org<
  Outputs extends scripted.OutputTypes = OrgOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedResource<OrgOutputs, Outputs> {
  constructor(scope: constructs.Construct, id: string, props: OrgProps<Outputs, Secrets>) {
    super(scope, id, props, {
      path: "/orgs",
      objectPath: "/orgs/{id}",
      idPath: "username",
      methods: { create: "POST", update: "PATCH" },
      requests: { update: { omit: ["username"] } },
      replaceOn: ["username"],
    });
  }
}

export interface OrgProps<
  Outputs extends scripted.OutputTypes = OrgOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedProps<keyof OrgBody, never, Outputs, Secrets> {
  readonly params?: { readonly [none: string]: never };
  readonly body: OrgBody;
}

export interface OrgBody {
  readonly description?: Value<string>;
  readonly email?: Value<string>;
  readonly full_name?: Value<string>;
  readonly location?: Value<string>;
  readonly repo_admin_change_team_access?: Value<boolean>;
  /** A change replaces the object. */
  readonly username: Value<string>;
  readonly visibility?: Value<"public" | "limited" | "private" | (string & {})>;
  readonly website?: Value<string>;
}

export type OrgOutputs = { readonly id: scripted.Type<string> };

/** Made by `POST /orgs/{org}/teams`. */
export class Team<
  Outputs extends scripted.OutputTypes = TeamOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedResource<TeamOutputs, Outputs> {
  constructor(scope: constructs.Construct, id: string, props: TeamProps<Outputs, Secrets>) {
    super(scope, id, props, {
      path: "/orgs/{org}/teams",
      objectPath: "/teams/{id}",
      methods: { create: "POST", update: "PATCH" },
      compare: { units: scripted.Compare.unordered() },
    });
  }
}

export interface TeamProps<
  Outputs extends scripted.OutputTypes = TeamOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedProps<keyof TeamBody, never, Outputs, Secrets> {
  readonly params: TeamParams;
  readonly body: TeamBody;
}

export interface TeamParams {
  readonly org: Value<string>;
}

export interface TeamBody {
  readonly can_create_org_repo?: Value<boolean>;
  readonly description?: Value<string>;
  readonly includes_all_repositories?: Value<boolean>;
  readonly name: Value<string>;
  readonly permission?: Value<"read" | "write" | "admin" | (string & {})>;
  readonly units?: Value<readonly Value<string>[]>;
  readonly units_map?: Value<{ readonly [key: string]: Value<string> }>;
}

export type TeamOutputs = { readonly id: scripted.Type<string> };

/** Made by `PUT /teams/{id}/members/{username}`. */
export class Member<
  Outputs extends scripted.OutputTypes = MemberOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedResource<MemberOutputs, Outputs> {
  constructor(scope: constructs.Construct, id: string, props: MemberProps<Outputs, Secrets>) {
    super(scope, id, props, {
      path: "/teams/{team_id}/members/{id}",
      params: { team_id: "{params.id}" },
      id: "{params.username}",
      methods: { create: "PUT", update: false },
    });
  }
}

export interface MemberProps<
  Outputs extends scripted.OutputTypes = MemberOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedProps<never, never, Outputs, Secrets> {
  readonly params: MemberParams;
  readonly body?: { readonly [none: string]: never };
}

export interface MemberParams {
  readonly id: Value<string | number>;
  readonly username: Value<string>;
}

export type MemberOutputs = { readonly id: scripted.Type<string> };

/** Made by `POST /orgs/{org}/repos`. */
export class Repo<
  Outputs extends scripted.OutputTypes = RepoOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedResource<RepoOutputs, Outputs> {
  constructor(scope: constructs.Construct, id: string, props: RepoProps<Outputs, Secrets>) {
    super(scope, id, props, {
      path: "/orgs/{org}/repos",
      objectPath: "/repos/{org}/{id}",
      idPath: "name",
      methods: { create: "POST", update: "PATCH" },
      requests: {
        update: {
          omit: ["auto_init", "gitignores", "issue_labels", "license", "object_format_name", "readme", "trust_model"],
        },
      },
      outputs: { id: scripted.Output.changing(scripted.Type.string) },
    });
  }
}

export interface RepoProps<
  Outputs extends scripted.OutputTypes = RepoOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedProps<keyof RepoBody, never, Outputs, Secrets> {
  readonly params: RepoParams;
  readonly body: RepoBody;
}

export interface RepoParams {
  readonly org: Value<string>;
}

export interface RepoBody {
  /** Only create sends it. */
  readonly auto_init?: Value<boolean>;
  readonly default_branch?: Value<string>;
  readonly description?: Value<string>;
  /** Only create sends it. */
  readonly gitignores?: Value<string>;
  /** Only create sends it. */
  readonly issue_labels?: Value<string>;
  /** Only create sends it. */
  readonly license?: Value<string>;
  readonly name: Value<string>;
  /** Only create sends it. */
  readonly object_format_name?: Value<"sha1" | "sha256" | (string & {})>;
  readonly private?: Value<boolean>;
  /** Only create sends it. */
  readonly readme?: Value<string>;
  readonly template?: Value<boolean>;
  /** Only create sends it. */
  readonly trust_model?: Value<"default" | "collaborator" | "committer" | "collaboratorcommitter" | (string & {})>;
  /** Only an update takes it. */
  readonly allow_fast_forward_only_merge?: Value<boolean>;
  /** Only an update takes it. */
  readonly allow_manual_merge?: Value<boolean>;
  /** Only an update takes it. */
  readonly allow_merge_commits?: Value<boolean>;
  /** Only an update takes it. */
  readonly allow_rebase?: Value<boolean>;
  /** Only an update takes it. */
  readonly allow_rebase_explicit?: Value<boolean>;
  /** Only an update takes it. */
  readonly allow_rebase_update?: Value<boolean>;
  /** Only an update takes it. */
  readonly allow_squash_merge?: Value<boolean>;
  /** Only an update takes it. */
  readonly archived?: Value<boolean>;
  /** Only an update takes it. */
  readonly autodetect_manual_merge?: Value<boolean>;
  /** Only an update takes it. */
  readonly default_allow_maintainer_edit?: Value<boolean>;
  /** Only an update takes it. */
  readonly default_delete_branch_after_merge?: Value<boolean>;
  /** Only an update takes it. */
  readonly default_merge_style?: Value<string>;
  /** Only an update takes it. */
  readonly enable_prune?: Value<boolean>;
  /** Only an update takes it. */
  readonly external_tracker?: Value<ExternalTracker>;
  /** Only an update takes it. */
  readonly external_wiki?: Value<ExternalWiki>;
  /** Only an update takes it. */
  readonly has_actions?: Value<boolean>;
  /** Only an update takes it. */
  readonly has_code?: Value<boolean>;
  /** Only an update takes it. */
  readonly has_issues?: Value<boolean>;
  /** Only an update takes it. */
  readonly has_packages?: Value<boolean>;
  /** Only an update takes it. */
  readonly has_projects?: Value<boolean>;
  /** Only an update takes it. */
  readonly has_pull_requests?: Value<boolean>;
  /** Only an update takes it. */
  readonly has_releases?: Value<boolean>;
  /** Only an update takes it. */
  readonly has_wiki?: Value<boolean>;
  /** Only an update takes it. */
  readonly ignore_whitespace_conflicts?: Value<boolean>;
  /** Only an update takes it. */
  readonly internal_tracker?: Value<InternalTracker>;
  /** Only an update takes it. */
  readonly mirror_interval?: Value<string>;
  /** Only an update takes it. */
  readonly projects_mode?: Value<string>;
  /** Only an update takes it. */
  readonly website?: Value<string>;
}

export interface ExternalTracker {
  readonly external_tracker_format?: Value<string>;
  readonly external_tracker_regexp_pattern?: Value<string>;
  readonly external_tracker_style?: Value<string>;
  readonly external_tracker_url?: Value<string>;
}

export interface ExternalWiki {
  readonly external_wiki_url?: Value<string>;
}

export interface InternalTracker {
  readonly allow_only_contributors_to_track_time?: Value<boolean>;
  readonly enable_issue_dependencies?: Value<boolean>;
  readonly enable_time_tracker?: Value<boolean>;
}

export type RepoOutputs = { readonly id: scripted.Type<string> };

/** Made by `POST /repos/{owner}/{repo}/labels`. */
export class Label<
  Outputs extends scripted.OutputTypes = LabelOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedResource<LabelOutputs, Outputs> {
  constructor(scope: constructs.Construct, id: string, props: LabelProps<Outputs, Secrets>) {
    super(scope, id, props, {
      path: "/repos/{owner}/{repo}/labels",
      objectPath: "/repos/{owner}/{repo}/labels/{id}",
      methods: { create: "POST", update: "PATCH" },
      replaceOnMove: false,
    });
  }
}

export interface LabelProps<
  Outputs extends scripted.OutputTypes = LabelOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedProps<keyof LabelBody, never, Outputs, Secrets> {
  readonly params: LabelParams;
  readonly body: LabelBody;
}

export interface LabelParams {
  readonly owner: Value<string>;
  readonly repo: Value<string>;
}

export interface LabelBody {
  readonly color: Value<string>;
  readonly description?: Value<string>;
  readonly exclusive?: Value<boolean>;
  readonly is_archived?: Value<boolean>;
  readonly name: Value<string>;
}

export type LabelOutputs = { readonly id: scripted.Type<string> };

/**
 * Made by `POST /repos/{owner}/{repo}/hooks`.
 *
 * `secrets.authorization_header` goes to `authorization_header`.
 *
 * `secrets.secret` goes to `config.secret`.
 */
export class Webhook<
  Outputs extends scripted.OutputTypes = WebhookOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedResource<WebhookOutputs, Outputs> {
  constructor(scope: constructs.Construct, id: string, props: WebhookProps<Outputs, Secrets>) {
    super(scope, id, props, {
      path: "/repos/{owner}/{repo}/hooks",
      objectPath: "/repos/{owner}/{repo}/hooks/{id}",
      methods: { create: "POST", update: "PATCH" },
      requests: { update: { omit: ["type"] } },
      replaceOnMove: false,
      replaceOn: ["type", "secret"],
      compare: { events: scripted.Compare.unordered() },
      secrets: { authorization_header: {}, secret: { at: "config.secret" } },
    });
  }
}

export interface WebhookProps<
  Outputs extends scripted.OutputTypes = WebhookOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedProps<keyof WebhookBody, "authorization_header" | "secret", Outputs, Secrets> {
  readonly params: WebhookParams;
  readonly body: WebhookBody;
}

export interface WebhookParams {
  readonly owner: Value<string>;
  readonly repo: Value<string>;
}

export interface WebhookBody {
  readonly active?: Value<boolean>;
  readonly branch_filter?: Value<string>;
  readonly config?: Value<{ readonly [key: string]: Value<string> }>;
  readonly events?: Value<readonly Value<string>[]>;
  /** A change replaces the object. */
  readonly type: Value<
    | "dingtalk"
    | "discord"
    | "gitea"
    | "gogs"
    | "msteams"
    | "slack"
    | "telegram"
    | "feishu"
    | "wechatwork"
    | "packagist"
    | (string & {})
  >;
}

export type WebhookOutputs = { readonly id: scripted.Type<string> };

/** Made by `POST /users/{username}/tokens`. Any change replaces it. */
export class Token<
  Outputs extends scripted.OutputTypes = TokenOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedResource<TokenOutputs, Outputs> {
  constructor(scope: constructs.Construct, id: string, props: TokenProps<Outputs, Secrets>) {
    super(scope, id, props, {
      path: "/users/{username}/tokens",
      objectPath: "/users/{username}/tokens/{id}",
      methods: { create: "POST", update: false },
      find: { next: "?page={page}" },
      compare: { scopes: scripted.Compare.unordered() },
    });
  }
}

export interface TokenProps<
  Outputs extends scripted.OutputTypes = TokenOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedProps<keyof TokenBody, never, Outputs, Secrets> {
  readonly params: TokenParams;
  readonly body: TokenBody;
}

export interface TokenParams {
  readonly username: Value<string>;
}

export interface TokenBody {
  readonly name: Value<string>;
  readonly scopes?: Value<readonly Value<string>[]>;
}

export type TokenOutputs = { readonly id: scripted.Type<string> };

/**
 * Made by `PUT /repos/{owner}/{repo}/actions/secrets/{secretname}`.
 *
 * `secrets.data` goes to `data`.
 */
export class ActionsSecret<
  Outputs extends scripted.OutputTypes = ActionsSecretOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedResource<ActionsSecretOutputs, Outputs> {
  constructor(scope: constructs.Construct, id: string, props: ActionsSecretProps<Outputs, Secrets>) {
    super(scope, id, props, {
      path: "/repos/{owner}/{repo}/actions/secrets/{id}",
      id: "{params.secretname}",
      methods: { create: "PUT", update: "PUT" },
      requests: { read: { path: "/repos/{owner}/{repo}/actions/secrets" }, update: { carry: ["data", "description"] } },
      find: { where: { name: "{id}" }, next: "?page={page}" },
      replaceOnMove: false,
      secrets: { data: {} },
    });
  }
}

export interface ActionsSecretProps<
  Outputs extends scripted.OutputTypes = ActionsSecretOutputs,
  Secrets extends string = never,
> extends scripted.GeneratedProps<keyof ActionsSecretBody, "data", Outputs, Secrets> {
  readonly params: ActionsSecretParams;
  readonly body?: ActionsSecretBody;
}

export interface ActionsSecretParams {
  readonly owner: Value<string>;
  readonly repo: Value<string>;
  readonly secretname: Value<string>;
}

export interface ActionsSecretBody {
  readonly description?: Value<string>;
}

export type ActionsSecretOutputs = { readonly id: scripted.Type<string> };
