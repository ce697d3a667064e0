# shellcheck shell=bash
# What the scripts here share. Sourcing it moves to a scratch folder, which is removed at the end.
#
# SAPWOOD_CI_CACHE names a folder that keeps downloads, unpacked Pythons and Cython's C between runs.
# SAPWOOD_CI_HASHES is how .ci/run collects the models' hashes of several scripts.
set -euo pipefail
shopt -s inherit_errexit

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cache=$(realpath -m "${SAPWOOD_CI_CACHE:-$scratch/cache}")
hashes=$(realpath -m "${SAPWOOD_CI_HASHES:-$scratch/hashes}")
SAPWOOD_DATA=$(realpath -m "${SAPWOOD_DATA:-$root/../shared/data}")
export SAPWOOD_DATA
export PIP_ROOT_USER_ACTION=ignore
# Without cached bytecode, each of the tests' many processes would compile pandas anew.
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
mkdir -p "$cache" "$hashes"
cd "$scratch"

# Shows a command's output only if it fails.
quietly() {
    "$@" >"$scratch/output" 2>&1 || { cat "$scratch/output" >&2 && return 1; }
}

# step NAME COMMAND...
step() {
    local start=$SECONDS
    echo "+ $1"
    "${@:2}"
    echo "Done in $((SECONDS - start)) s: $1"
}

install_packages() {
    local sudo
    if [ "$(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>&1 | sort -u)" != installed ]; then
        sudo=$([ "$(id -u)" = 0 ] || echo sudo)
        quietly ${sudo:+sudo} apt-get update
        quietly ${sudo:+sudo} env DEBIAN_FRONTEND=noninteractive apt-get install -y "$@"
    fi
}

# cached NAME COMMAND...: runs COMMAND... FOLDER to fill $cache/NAME, unless an earlier run has.
cached() {
    if [ ! -e "$cache/$1.done" ]; then
        rm -rf "${cache:?}/$1"
        "${@:2}" "$cache/$1"
        touch "$cache/$1.done"
    fi
}

# Most modules of the dependencies are never imported, so they are not compiled ahead.
pip_install() { "$1/bin/python" -m pip install -q --no-compile "${@:2}"; }

requirements() { python3 "$root/.ci/requirements.py" "$1"; }

make_tools() {
    python3 -m venv "$1"
    pip_install "$1" --upgrade build pytest -r <(requirements build) -r <(requirements run)
}

# The newest Cython and dependencies, in $tools. A cache is keyed by what is required.
need_tools() {
    project_key=$({ requirements build && requirements run; } | sha256sum | cut -c-12)
    tools=$cache/tools-$project_key
    cached "tools-$project_key" make_tools
}

# A clone of the work tree in ./clone, without what git ignores, such as C files of earlier builds.
need_clone() {
    [ ! -d clone ] || return 0
    local git=(git --git-dir="$scratch/repository" --work-tree="$root" -C "$root")
    git init -q --bare -b main repository
    "${git[@]}" add -A
    "${git[@]}" -c user.name=CI -c user.email= commit -qm "The work tree"
    git clone -q repository clone
}

generate_c() {
    mkdir "$1"
    cp -r clone "$1/source"
    (cd "$1/source" && quietly "$tools/bin/python" setup.py --version)
    (cd "$1/source" && git ls-files --others "*.c" | tar -c -T - -f ../generated.tar)
    rm -rf "$1/source"
}

# The sdist, unpacked in ./source, with Cython's C, which is the same for every compiler.
need_source() {
    [ ! -d source ] || return 0
    need_clone
    need_tools
    local key
    key=$(git -C clone ls-files -s setup.py "*.pyx" "*.pxd" | sha256sum | cut -c-12)
    cached "c-$project_key-$key" generate_c
    # The sdist is made beside that C, as in a developer's tree, and must leave it out.
    tar -xmf "$cache/c-$project_key-$key/generated.tar" -C clone
    quietly "$tools/bin/python" -m build --sdist --no-isolation --outdir sdist clone
    git -C clone clean -qdfx
    mkdir source
    tar -xf sdist/*.tar.gz -C source --strip-components=1
    local core=("src/*.c" "src/*.h" "src/*.pyx" "src/*.pxd")
    diff <(git -C clone ls-files "${core[@]}" | sort) \
        <(cd source && find src -regex '.*\.\(c\|h\|pyx\|pxd\)' | sort) ||
        { echo "The sdist must have the core's sources (<), and no others (>)." && return 1; }
    tar -xmf "$cache/c-$project_key-$key/generated.tar" -C source
}

# setup ARGUMENT...: runs setup.py in ./source.
setup() { (cd source && quietly "$tools/bin/python" setup.py "$@"); }

# make_wheel FOLDER: builds ./source afresh, with the compiler that the environment names.
make_wheel() {
    rm -rf source/build
    quietly "$tools/bin/python" -m build --wheel --no-isolation --outdir "$1" source
}

# use_wheel FOLDER: a new environment in FOLDER/environment, with its wheel and those of $tools.
use_wheel() {
    local packages
    python3 -m venv --without-pip "$1/environment"
    packages=$(realpath "$1"/environment/lib/python*/site-packages)
    realpath "$tools"/lib/python*/site-packages >"$packages/tools.pth"
    pip_install "$1/environment" --no-deps "$1"/*.whl
}

# wheels_for FOLDER VERSION "PLATFORM..." REQUIREMENT...: the dependencies, for another platform.
wheels_for() {
    local platforms
    read -ra platforms <<<"$3"
    quietly "$tools/bin/python" -m pip install --target "$1" --only-binary=:all: \
        --python-version "$2" "${platforms[@]/#/--platform=}" -r <(requirements run) "${@:4}"
}

# [required_set=SET] record_hashes NAME PYTHON...
record_hashes() {
    "${@:2}" "$root/.ci/model_hashes.py" ${required_set:+--require "$required_set"} |
        tr -d '\r' >"$hashes/$1"
}

# main_job NAME ENVIRONMENT
main_job() {
    "$2/bin/python" "$root/.ci/main_job.py"
    record_hashes "$1" "$2/bin/python"
}

compare_hashes() {
    local names name status=0
    mapfile -t names < <(ls "$hashes")
    ((${#names[@]} > 1)) || return 0
    for name in "${names[@]}"; do
        test -s "$hashes/$name" || { echo "The $name build has no hashes." && status=1; }
        diff -U0 --label "${names[0]}" "$hashes/${names[0]}" --label "$name" "$hashes/$name" ||
            status=1
    done
    if ((status)); then
        echo "The builds do not all give the same models."
        return 1
    fi
    echo "The same $(wc -l <"$hashes/$name") models from: ${names[*]}"
}
