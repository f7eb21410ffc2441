#include "cli/completion.h"

#include "base/buffer.h"
#include "cli/options.h"
#include "cli/table.h"

/* Each script starts with a function that, given the words of a command, lists in `offers` what may
 * come next, as WORD:HELP. A flag that needs a value ends with `=`. */

static const char bash_script[] =
    "_semel() {\n"
    "    local cur=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} offers offer i\n"
    "    COMPREPLY=()\n"
    "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
    "        [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
    "        ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- \"$cur\")\n"
    "        return 0\n"
    "    done\n"
    "    _semel_offers \"${COMP_WORDS[*]:1:COMP_CWORD-1}\"\n"
    "    for offer in \"${offers[@]}\"; do\n"
    "        offer=${offer%%:*}\n"
    "        [[ $offer != \"$previous=\" && $previous != = ]] || { COMPREPLY=() && return 0; }\n"
    "        [[ $offer != -* || $cur == -* ]] || continue\n"
    "        [[ $offer != \"$cur\"* ]] || COMPREPLY+=(\"${offer%=}\")\n"
    "    done\n"
    "}\n"
    "complete -o default -F _semel semel\n";

static const char zsh_script[] =
    "_semel() {\n"
    "    local -a offers\n"
    "    local dashes=${words[(ie)--]}\n"
    "    if ((dashes < CURRENT)); then\n"
    "        shift $dashes words\n"
    "        ((CURRENT -= dashes))\n"
    "        _normal\n"
    "        return\n"
    "    fi\n"
    "    _semel_offers \"${(j: :)${(@)words[2,CURRENT-1]}}\"\n"
    "    if ((${offers[(I)${(b)words[CURRENT-1]}=:*]})) || compset -P '--*='; then\n"
    "        _files\n"
    "    elif [[ $PREFIX == -* ]]; then\n"
    "        offers=(\"${(@)${(@M)offers:#-*}/=:/:}\")\n"
    "        _describe flag offers\n"
    "    else\n"
    "        offers=(\"${(@)offers:#-*}\")\n"
    "        _describe command offers || _files\n"
    "    fi\n"
    "}\n"
    "if [[ $funcstack[1] == _semel ]]; then _semel \"$@\"; else compdef _semel semel; fi\n";

/* The help ends at its first line break. */
static void offer(const char *word, const char *help)
{
    printf("        '%s:", word);
    for (const char *at = help; *at && *at != '\n'; at++) {
        if (*at == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*at);
    }
    puts("'");
}

/* Some commands derive their flags, and show them only as flags_describe does: a line with the flag
 * and its value's type, and then one with its help. */
static void offer_flags(const struct command *command)
{
    auto_free char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    memory_require(out);
    fputc('\n', out);
    if (command->describe)
        command->describe(out);
    flags_describe(out, &options_table, command->groups);
    memory_require(!fclose(out));
    for (const char *at = text; (at = strstr(at, "\n  --"));) {
        at += strlen("\n  ");
        int length = (int)strcspn(at, " ,[\n");
        auto_free char *flag = memory_format("%.*s%s", length, at, at[length] == ' ' ? "=" : "");
        at += strcspn(at, "\n");
        offer(flag, at + strspn(at, "\n "));
    }
    offer("--help", "Show the flags and an example");
}

static bool starts_a_family(const struct command *command)
{
    return command == commands || strcmp(command[-1].name, command->name) != 0;
}

static void offer_names(void)
{
    puts("    '') offers=(");
    for (const struct command *command = commands; command->name; command++)
        if (starts_a_family(command))
            offer(command->name, command->action ? "A group of commands" : command->help);
    offer("--help", "List the commands");
    offer("--version", "Print the version");
    puts("    ) ;;");
}

static void offer_actions(const struct command *first)
{
    printf("    '%s') offers=(\n", first->name);
    for (const struct command *each = first; each->name && !strcmp(each->name, first->name); each++)
        offer(each->action, each->help);
    puts("    ) ;;");
}

static void print_offers(void)
{
    puts("_semel_offers() {\n    offers=()\n    case $1 in");
    offer_names();
    for (const struct command *command = commands; command->name; command++) {
        if (command->action && starts_a_family(command))
            offer_actions(command);
        auto_free char *words = memory_format("%s%s%s", command->name, command->action ? " " : "",
                                              command->action ? command->action : "");
        printf("    '%s' | '%s '*) offers=(\n", words, words);
        if (command->run == command_completion) {
            offer("bash", "For bash");
            offer("zsh", "For zsh");
        }
        offer_flags(command);
        puts("    ) ;;");
    }
    puts("    esac\n}");
}

char *command_completion(struct settings *settings, const char *shell)
{
    (void)settings;
    bool is_zsh = !strcmp(shell, "zsh");
    if (!is_zsh && strcmp(shell, "bash") != 0)
        return memory_format("the shell must be bash or zsh");
    puts(is_zsh ? "#compdef semel" : "# bash completion for semel");
    print_offers();
    fputs(is_zsh ? zsh_script : bash_script, stdout);
    return NULL;
}
