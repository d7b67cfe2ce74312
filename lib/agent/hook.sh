#!/bin/sh
# The thin client: hook.sh <logical id> <create block's id, or -> <verb>. It sends its job to this run's agent, and starts
# that agent if no client has yet. It runs for every block, so it uses built-ins wherever it can. The agent inherits its
# environment, so every variable that it sets has a name that no user's has.
scripted_resource=$1 scripted_object=$2 scripted_verb=$3
cd -P . || exit 1
scripted_stack=${PWD##*/}
# Synth fills in the digest of the stack's own Node, if it has one.
scripted_shipped=''

case $scripted_verb in
  look-up | login-check | import-check | data | fingerprint) scripted_query=1 scripted_piped=1 ;;
  value) scripted_query='' scripted_piped=1 ;;
  *) scripted_query='' scripted_piped='' ;;
esac

# A query that exited with an error would block destroy.
fail() {
  if [ -n "$scripted_query" ]; then
    case $1 in *[\"\\]* | *[[:cntrl:]]*) set -- "$(printf %s "$1" | tr '"\\\001-\037' "'/ ")" ;; esac
    printf '{"error":"%s: %s %s"}' "$scripted_resource" "$scripted_verb" "$1"
    exit 0
  fi
  printf '%s/%s: %s %s\n' "$scripted_stack" "$scripted_resource" "$scripted_verb" "$1" >&2
  exit 1
}

# Sets the parent and the start time of a process.
inspect() {
  if [ -r "/proc/$1/stat" ]; then
    read -r scripted_stat <"/proc/$1/stat"
    # shellcheck disable=SC2086
    set -- ${scripted_stat##*) }
    scripted_parent=$2 scripted_started=${20}
  else
    # shellcheck disable=SC2046
    set -- $(LC_ALL=C ps -o ppid= -o lstart= -p "$1")
    scripted_parent=$1 scripted_started=$4.$5
  fi
}

# What is piped comes from a provider, whose parent is the engine.
scripted_engine=$PPID
inspect "$scripted_engine"
scripted_job=''
if [ -n "$scripted_piped" ]; then
  scripted_job=$(cat)
  scripted_engine=$scripted_parent
  inspect "$scripted_engine"
else
  # Each part is named by its offset.
  while eval "scripted_part=\${SCRIPTED_JOB_${#scripted_job}-}" && [ -n "${scripted_part-}" ]; do
    scripted_job=$scripted_job$scripted_part
  done
fi
case ${TMPDIR-} in /*) scripted_temporary=${TMPDIR%/} ;; *) scripted_temporary=/tmp ;; esac

# Node would parse these certificates at every start. The agent loads them when it needs them.
scripted_extra_ca=${NODE_EXTRA_CA_CERTS-}
scripted_unpacked=${TF_DATA_DIR:-.terraform}/scripted-node-$scripted_shipped
case $scripted_unpacked in /*) ;; *) scripted_unpacked=$PWD/$scripted_unpacked ;; esac
client() {
  scripted_node=node
  # On the PATH, it also runs the scripts that are JavaScript.
  [ ! -e "$scripted_run/own-node" ] || scripted_node=$scripted_unpacked/node PATH=$scripted_unpacked:$PATH
  SCRIPTED_EXTRA_CA=$scripted_extra_ca NODE_EXTRA_CA_CERTS='' "$scripted_node" "$PWD/scripted/client.cjs" "$@"
}

# Frees the election, so that every waiting client learns the cause too.
give_up() {
  rm -rf "$scripted_run" "${scripted_unpacked:?}/$$"
  case $1 in *\]) fail "$1" ;; *) fail "$1 [set-up]" ;; esac
}

# The agent's own word on why it did not start is the best. Without one, its files are damaged or Node is too old.
try_agent() {
  scripted_cause=$(client start "$scripted_run" "$scripted_engine") && return
  [ -z "$scripted_cause" ] || give_up "could not start the agent. $scripted_cause"
  return 1
}

# It gets its name only once it has run here.
unpack_node() {
  [ -s scripted/node.gz ] ||
    give_up "needs the Node that synth put in scripted/node.gz, and that file did not arrive. Check that .terraformignore and .gitignore let it through."
  { mkdir -p "$scripted_unpacked" && : >"$scripted_unpacked/$$"; } 2>/dev/null ||
    give_up "cannot unpack the stack's own Node, as it cannot write to Terraform's data folder. Set TF_DATA_DIR to one that it can."
  gzip -dc <scripted/node.gz >"$scripted_unpacked/$$" ||
    give_up "cannot unpack scripted/node.gz. Check that gzip is on the PATH, that the disk has room, and that the file arrived whole."
  { chmod 755 "$scripted_unpacked/$$" && "$scripted_unpacked/$$" --version >/dev/null; } ||
    give_up "cannot run the stack's own Node on this system, $(uname -sm). Give cdktf-scripted:node a build for its processor and C library, and check that the data folder may hold programs."
  mv -f "$scripted_unpacked/$$" "$scripted_unpacked/node"
}

start_agent() {
  scripted_found='no node'
  if command -v node >/dev/null 2>&1; then
    try_agent && return
    scripted_found=$(node --version 2>/dev/null)
    case $scripted_found in
      v[2-9][0-9].*) give_up "could not start the agent. Synthesize again." ;;
      v[0-9]*) scripted_found="Node ${scripted_found#v}" ;;
      *) scripted_found='a node that does not run' ;;
    esac
  fi
  [ -n "$scripted_shipped" ] ||
    give_up "needs Node 20 or later, and there is $scripted_found on the PATH where Terraform runs. Install it there, or ship one with cdktf-scripted:node in cdktf.json."
  "$scripted_unpacked/node" --version >/dev/null 2>&1 || unpack_node
  true 2>/dev/null >"$scripted_run/own-node" ||
    give_up "cannot write to the temporary folder, $scripted_temporary. Make room there, or set TMPDIR to another."
  try_agent || give_up "could not start the agent. Synthesize again."
}

# The socket is named from its own folder, because a path of more than about 100 bytes would be cut short.
send() {
  printf '%s %s %s\n%s' "$scripted_resource" "$scripted_object" $$ "$scripted_job" | if command -v curl >/dev/null 2>&1; then
    cd "$scripted_run" 2>/dev/null || exit 7
    exec curl -q --noproxy '*' -sN --unix-socket socket -H Expect: --data-binary @- "http://agent/$scripted_verb"
  else
    client send "$scripted_run" "$scripted_verb"
  fi
}

await_agent() {
  scripted_waited=0
  while [ "$scripted_waited" -lt 600 ]; do
    if [ ! -e "$scripted_run" ]; then
      if mkdir -m 700 "$scripted_run" 2>/dev/null; then
        start_agent
        continue
      fi
      # Either another client has won, or no folder can be made. Only a name of our own tells which.
      if [ ! -e "$scripted_run" ]; then
        scripted_cause=$(mkdir "$scripted_run.$$" 2>&1) ||
          fail "cannot write to the temporary folder, $scripted_temporary (${scripted_cause##*: }). Set TMPDIR to one that it can. [set-up]"
        rm -rf "$scripted_run.$$"
      fi
    fi
    # shellcheck disable=SC3067
    if [ -L "$scripted_run" ] || { [ ! -O "$scripted_run" ] && [ -e "$scripted_run" ]; }; then
      fail "found that another user has the name of its temporary folder. Set TMPDIR to a folder of your own. [set-up]"
    fi
    [ -S "$scripted_run/socket" ] && return 0
    sleep 0.05
    scripted_waited=$((scripted_waited + 1))
  done
  return 1
}

# The name of a folder may have 255 bytes.
scripted_label=$scripted_stack
[ "${#scripted_label}" -le 50 ] || scripted_label=$(printf %s "$scripted_stack" | cksum)
for scripted_election in 1 2 3; do
  scripted_run=$scripted_temporary/cdktf-scripted-$scripted_engine-$scripted_started-$scripted_election-${#PWD}-$scripted_label
  await_agent || continue
  # The agent has said that nothing is left to do.
  [ ! -e "$scripted_run/done.$scripted_verb.$scripted_object" ] || exit 0
  if [ -n "$scripted_query" ]; then
    scripted_reply=$(send) && printf %s "$scripted_reply"
  else
    send
  fi
  # Only a reply that ends properly is a success. 7 is a refused connection: the job was not taken.
  case $? in
    0) exit 0 ;;
    7) ;;
    *)
      [ -e "$scripted_run/failed.$$" ] && exit 1
      [ "${scripted_verb%-again}" != create ] ||
        fail "was stopped, because the agent was killed. The object may exist. If it does, take it over with importFrom. [stopped]"
      fail "was stopped, because the agent was killed. Run again. [stopped]"
      ;;
  esac
done
fail "could not reach the agent. Check that the temporary folder can hold a Unix socket, or set TMPDIR. [set-up]"
