# Completion for hbcron. Commands and flags come from its help, and jobs from its status.

# Of the daemon or the files that the line names.
function __hbcron_jobs
    set -l words (string split -m1 = -- $argv)
    set -l places
    for i in (seq (math (count $words) - 1))
        if contains -- $words[$i] --config --jobs --crontab --state-dir
            set -a places $words[$i] (string replace -r '^~' $HOME -- $words[(math $i + 1)])
        end
    end
    $words[1] status --json $places </dev/null 2>/dev/null |
        string replace -rf '^      "name": "([A-Za-z0-9_.-]*)".*' '$1'
end

function __hbcron_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    if test (count $words) = 1
        $words[1] --help | string replace -rf '^  ([a-z]+) .*  (\S.*)' '$1\t$2'
        printf '%s\n' --help --version
        return
    end
    set -l help ($words[1] $words[2] --help 2>/dev/null)
    set -l flag (string escape --style=regex -- $words[-1])
    set -l value (string replace -rf -- "^  (?:-., )?(?=-)(?:$flag|$flag, \S+) (\S+) .*" '$1' $help)
    if test $words[-1] = --log-format
        printf '%s\n' auto journal json text
    else if test $words[-1] = --log-level
        printf '%s\n' error warning info debug
    else if test -n "$value"
        string match -qr 'FILE|DIR' -- $value; and __fish_complete_path $current
    else if string match -q -- '-*' $current
        string replace -rf -- '^  (?:-., )?(--[a-z-]+).*  (\S.*)' '$1\t$2' $help
    else if string match -q '*JOB*' -- $help[1]
        __hbcron_jobs $words
    else if string match -q '*FILE*' -- $help[1]
        __fish_complete_path $current
    end
end

complete -c hbcron -f -a '(__hbcron_complete)'
