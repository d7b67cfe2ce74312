#!/bin/sh
# Everything that the tests, the demo and the benchmark need. It does nothing twice.
# With --no-programs, it stops after the build.
set -eu
cd "$(dirname "$0")/.."

if [ ! -e node_modules/.package-lock.json ] || [ -n "$(find package-lock.json -newer node_modules/.package-lock.json)" ]; then
  npm ci
fi
if [ ! -e dist/bundles/hook.sh ] || [ -n "$(find lib tools/build.mjs -newer dist/bundles/hook.sh)" ]; then
  npm run --silent build
fi

[ "${1-}" != --no-programs ] || exit 0

tools=$PWD/.tools
install() {
  name=$1
  shift
  [ "$(cat "$tools/$name.installed" 2>/dev/null)" != "$*" ] || return 0
  echo "Installing $* into .tools/$name"
  rm -rf "${tools:?}/$name" "$tools/mirror"
  micromamba create --quiet --yes --prefix "$tools/$name" --override-channels --channel conda-forge "$@"
  echo "$*" >"$tools/$name.installed"
}

if ! command -v micromamba >/dev/null 2>&1 && [ ! -e "$tools/mirror" ]; then
  echo "micromamba is not installed, so programs are taken from PATH and providers from their registry."
  for program in terraform terraform-1.5.7 tofu vault gitea meilisearch pwsh python3 jq curl openssl node18 node22 \
    busybox initdb postgres minio consul; do
    command -v "$program" >/dev/null 2>&1 || echo "Missing: $program. What needs it will fail."
  done
  exit 0
fi

mkdir -p "$tools"
install main terraform=1.15.5 opentofu=1.11.5 vault=2.0.1 powershell=7.6 shellcheck=0.11 jq \
  terraform-provider-null=3.2.4 terraform-provider-external=2.4.0 terraform-provider-local=2.9.0 \
  terraform-provider-restapi=3.0.0
install servers gitea=1.25.5 meilisearch=1.5.1
install old terraform=1.5.7
install node18 nodejs=18
install node22 nodejs=22
install backends postgresql=18 minio-server=2025.01.20 consul=1.7.3

# conda-forge has no busybox. Debian's is unpacked here, so that nothing on the system changes.
if [ ! -e "$tools/busybox" ] && ! command -v busybox >/dev/null 2>&1; then
  echo "Unpacking busybox-static into .tools/busybox"
  rm -rf "$tools/apt" "$tools/mirror"
  mkdir -p "$tools/apt/lists/partial"
  set -- -qq -o "Dir::State::Lists=$tools/apt/lists" -o "Dir::Cache=$tools/apt" -o "APT::Sandbox::User=$(id -un)"
  if (cd "$tools/apt" && apt-get "$@" update && apt-get "$@" download busybox-static && dpkg-deb -x ./*.deb files); then
    find "$tools/apt/files" -type f -path '*/bin/busybox' -exec mv {} "$tools/busybox" ';'
  else
    echo "Missing: busybox. What needs it will fail."
  fi
  rm -rf "$tools/apt"
fi

[ ! -e "$tools/mirror" ] || exit 0
rm -rf "$tools/light-mirror"
mkdir -p "$tools/bin" "$tools/mirror.new"
for program in terraform tofu vault shellcheck jq; do ln -sf "../main/bin/$program" "$tools/bin/$program"; done
ln -sf ../main/powershell/pwsh "$tools/bin/pwsh"
for program in gitea meilisearch; do ln -sf "../servers/bin/$program" "$tools/bin/$program"; done
ln -sf ../old/bin/terraform "$tools/bin/terraform-1.5.7"
for name in node18 node22; do ln -sf "../$name/bin/node" "$tools/bin/$name"; done
for program in initdb postgres minio consul; do ln -sf "../backends/bin/$program" "$tools/bin/$program"; done
[ ! -e "$tools/busybox" ] || ln -sf ../busybox "$tools/bin/busybox"
# Each engine looks for providers under its own default namespace host, and follows no link at that level.
for host in registry.terraform.io registry.opentofu.org; do
  rm -rf "$tools/mirror.new/$host"
  cp -R "$tools"/main/plugins/*/ "$tools/mirror.new/$host"
done
mv "$tools/mirror.new" "$tools/mirror"
