# Completion for hbcron. Commands and flags come from its help, and jobs from its status.
# shellcheck shell=bash

# Of the daemon or the files that the line names.
_hbcron_jobs() {
    local places=() i value
    for ((i = 2; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --config | --jobs | --crontab | --state-dir)
            value=${COMP_WORDS[i + 1]}
            [[ $value == = ]] && value=${COMP_WORDS[i + 2]}
            places+=("${COMP_WORDS[i]}" "${value/#\~/$HOME}")
            ;;
        esac
    done
    "$1" status --json "${places[@]}" </dev/null 2>/dev/null |
        sed -n 's/^      "name": "\([A-Za-z0-9_.-]*\)".*/\1/p'
}

_hbcron() {
    local program=${1/#\~/$HOME} current=$2 previous=$3 command=${COMP_WORDS[1]} help words=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        words="--help --version $("$program" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')"
        mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
        return
    fi
    help=$("$program" "$command" --help 2>/dev/null)
    if [[ $previous == --log-format ]]; then
        words='auto journal json text'
    elif [[ $previous == --log-level ]]; then
        words='error warning info debug'
    elif [[ $previous == -n || ($previous == --* && $help == *" $previous "[![:space:]]*) ]]; then
        [[ $help == *" $previous "[FD]I[LR]* ]] && compopt -o default
    elif [[ $current == -* ]]; then
        words=$(sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p' <<<"$help")
    elif [[ ${help%%$'\n'*} == *JOB* ]]; then
        words=$(_hbcron_jobs "$program")
    elif [[ ${help%%$'\n'*} == *FILE* ]]; then
        compopt -o default
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _hbcron hbcron
