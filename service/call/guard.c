#include "call/guard.h"

#include "base/text.h"

#include <ctype.h>
#include <pthread.h>
#include <regex.h>

/* Longer text is refused for its length alone, which bounds the cost of matching. */
enum {
    CLASSIFIED_BYTES = 1024
};

#define ADDRESS "0[xX][0-9a-fA-F]{1,16}"
#define TEMPLATE "(\\{\\{.*\\}\\}|\\$\\{.*\\})"
#define ENDS "($|[^0-9A-Za-z._-])"

static const struct rule {
    enum shape shape;
    int flags;
    const char *needs; /* It cannot match without one of these characters. */
    const char *pattern;
} rules[] = {
    {SHAPE_POINTER_ADDRESS, 0, "xX", "^" ADDRESS "$"},

    /* Objective-C, Swift, Python and Ruby. */
    {SHAPE_OBJECT_DESCRIPTION, 0, "<", "<[A-Za-z_].*[ :]" ADDRESS "($|[]>;,:) \n])"},
    /* Swift, Perl and Go. */
    {SHAPE_OBJECT_DESCRIPTION, 0, "(",
     "(ObjectIdentifier|Optional|HASH|ARRAY|SCALAR|CODE|\\))\\(" ADDRESS "\\)"},
    /* Lua. */
    {SHAPE_OBJECT_DESCRIPTION, 0, " ", "^(table|function|userdata): " ADDRESS "$"},
    /* Java and Kotlin: a class with its package, an array, and a bare class. The last needs a
     * letter in its hash, so that a name before a date passes. */
    {SHAPE_OBJECT_DESCRIPTION, 0, "@",
     "(^|[^0-9A-Za-z_.])([a-z][a-z0-9_]*\\.)+[A-Z][A-Za-z0-9_$]*"
     "(/0x[0-9a-f]+)?@[0-9a-f]{1,8}" ENDS},
    {SHAPE_OBJECT_DESCRIPTION, 0, "@", "\\[([BCDFIJSZ]|L[A-Za-z0-9_.$]+;)@[0-9a-f]{1,8}" ENDS},
    {SHAPE_OBJECT_DESCRIPTION, 0, "@",
     "^[A-Z][A-Za-z0-9_$]*@"
     "([a-f][0-9a-f]{6,7}|[0-9]{1}[a-f][0-9a-f]{5,6}|[0-9]{2}[a-f][0-9a-f]{4,5}|"
     "[0-9]{3}[a-f][0-9a-f]{3,4}|[0-9]{4}[a-f][0-9a-f]{2,3}|[0-9]{5}[a-f][0-9a-f]{1,2}|"
     "[0-9]{6}[a-f][0-9a-f]?|[0-9]{7}[a-f])$"},

    {SHAPE_PLACEHOLDER, REG_ICASE, "nNiI",
     "^(Optional\\(|[(<])?"
     "(undefined|null|none|nil|nan|n/a|invalid date|unknown|unavailable)[)>]?$"},
    {SHAPE_PLACEHOLDER, 0, "[{\"'%",
     "^(\\{\\}|\\[\\]|\"\"|''|%[sd@]|\\[object [A-Za-z0-9_ ]+\\])$"},
    {SHAPE_PLACEHOLDER, 0, "'", "^Instance of '[^']+'$"},
    {SHAPE_PLACEHOLDER, 0, ".", "^System(\\.[A-Z][A-Za-z]*(16|32|64)?)+(\\[\\]|`[0-9]\\[.*\\])?$"},
    {SHAPE_PLACEHOLDER, 0, "0", "^\\{?0{8}(-?0{4}){3}-?0{12}\\}?$"},
    /* A template that was never filled in, with no digit around it that could vary. */
    {SHAPE_PLACEHOLDER, 0, "{", "^[^0-9]*" TEMPLATE "[^0-9]*$"},
    {SHAPE_PLACEHOLDER, REG_ICASE, "#",
     "^#(N/A|NAME\\?|(REF|VALUE|DIV/0|NULL|NUM|SPILL|CALC|ERROR)!)$"},

    {SHAPE_LOSSY_NUMBER, 0, ".,+", "^-?[0-9]([.,][0-9]+[eE]\\+?|[eE]\\+)[0-9]{1,3}$"},
};

static const struct {
    const char *name;
    const char *advice;
} shapes[] = {
    [SHAPE_BLANK] = {"blank", "It would make every write the same write. Send an id that is made "
                              "once for this record, such as a UUID that is stored with it."},
    [SHAPE_LOSSY_NUMBER] = {"lossy_number",
                            "A spreadsheet rounded it, and many ids round to the same number. Send "
                            "the original digits, from a column formatted as text."},
    [SHAPE_OBJECT_DESCRIPTION] =
        {"object_description", "It holds a memory address, which changes on each launch, so every "
                               "retry would be a new record. Send the object's own id, such as "
                               "its UUID."},
    [SHAPE_PLACEHOLDER] = {"placeholder", "It stands for a missing value and is the same for every "
                                          "record, so records would be lost. Send the real id."},
    [SHAPE_POINTER_ADDRESS] =
        {"pointer_address", "A memory address changes on each launch, so every retry would be a "
                            "new record. Send a stored id, such as a UUID. If this is a real id, "
                            "give it a prefix such as zigbee:."},
    [SHAPE_STABLE] = {"stable", NULL},
};

static regex_t compiled[COUNT(rules)];

static void compile_rules(void)
{
    for (size_t i = 0; i < COUNT(rules); i++)
        memory_require(
            !regcomp(&compiled[i], rules[i].pattern, REG_EXTENDED | REG_NOSUB | rules[i].flags));
}

enum shape guard_classify(struct bytes text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_rules);
    text = text_trim(text);
    if (!text.size)
        return SHAPE_BLANK;
    if (text.size > CLASSIFIED_BYTES)
        return SHAPE_STABLE;
    auto_free char *id = memory_text(text.data, text.size);
    for (size_t i = 0; i < COUNT(rules); i++)
        if (strpbrk(id, rules[i].needs) && !regexec(&compiled[i], id, 0, NULL, 0))
            return rules[i].shape;
    return SHAPE_STABLE;
}

static bool joins_missing_value(struct bytes text)
{
    static const char *const missing[] = {"undefined", "null", "None", "NaN"};
    static const char object[] = "[object Object]";
    text = text_trim(text);
    size_t start = text.size;
    while (start && !strchr("-_:/.", text.data[start - 1]))
        start--;
    for (size_t i = 0; start && i < COUNT(missing); i++)
        if (bytes_equal((struct bytes){text.data + start, text.size - start},
                        bytes_from(missing[i])))
            return true;
    return text.size && memmem(text.data, text.size, object, strlen(object));
}

enum shape guard_classify_key(struct bytes text)
{
    enum shape shape = guard_classify(text);
    return shape == SHAPE_STABLE && joins_missing_value(text) ? SHAPE_PLACEHOLDER : shape;
}

const char *shape_name(enum shape shape)
{
    return shapes[shape].name;
}

enum shape guard_issue_shape(const json_t *issue)
{
    enum shape shape = 0;
    while (shape < SHAPE_STABLE &&
           !json_text_is(json_object_get(issue, "shape"), shapes[shape].name))
        shape++;
    return shape;
}

static void refuse(struct issues *issues, const char *name, const char *what, enum shape shape,
                   const char *advice)
{
    json_t *issue =
        issues_add(issues, name, "unstable_external_id", "This cannot be %s: its shape is %s. %s",
                   what, shapes[shape].name, advice);
    json_object_set_new(issue, "shape", json_string(shapes[shape].name));
}

bool guard_check(struct bytes text, const char *name, struct issues *issues)
{
    enum shape shape = guard_classify(text);
    if (shape != SHAPE_STABLE)
        refuse(issues, name, "an identity", shape, shapes[shape].advice);
    return shape == SHAPE_STABLE;
}

bool guard_check_key(struct bytes text, const char *name, struct issues *issues)
{
    enum shape shape = guard_classify_key(text);
    if (shape == SHAPE_STABLE)
        return true;
    refuse(
        issues, name, "a key", shape,
        shape == SHAPE_PLACEHOLDER
            ? "It stands for a missing value, so other jobs would get this one's result. Send the real id."
            : "Send an id that is this job's alone, and the same on every retry.");
    return false;
}

/* An integer counts as its digits, however many there are. */
static json_t *as_text(json_t *value)
{
    struct bytes huge = json_verbatim_source(value);
    if (huge.data && strspn(huge.data, "-0123456789") == huge.size)
        return json_from_bytes(huge);
    if (json_is_integer(value))
        return json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return json_incref(value);
}

static json_t *read_identity(const struct field *field, json_t *value, struct issues *issues)
{
    json_auto_t *text = as_text(value);
    if (!json_text(text).data) {
        issues_add(issues, field->name, "invalid_type", "Must be a string or an integer.");
        return NULL;
    }
    if (!guard_check(json_text(text), field->name, issues))
        return NULL;
    return field_label.read(&(struct field){.name = field->name, .max = IDENTIFIER_LIMIT}, text,
                            issues);
}

/* A rule in ECMA-262's dialect, which has no flags, whose dot stops at a line separator, and whose
 * classes cannot start with a bare bracket. No rule that ignores case has a letter in a class. */
static json_t *rule_schema(const struct rule *rule)
{
    auto_buffer out = {0};
    const char *class = NULL;
    for (const char *at = rule->pattern; *at; at++) {
        if (class) {
            buffer_text(&out, *at == ']' && at == class + 1 ? "\\" : "");
            buffer_char(&out, *at);
            class = *at == ']' && at > class + 1 ? NULL : class;
        } else if (*at == '\\') {
            buffer_add(&out, (struct bytes){at++, 2});
        } else if (*at == '.') {
            buffer_text(&out, "[\\s\\S]");
        } else if ((rule->flags & REG_ICASE) && isalpha((unsigned char)*at)) {
            buffer_format(&out, "[%c%c]", toupper((unsigned char)*at), tolower((unsigned char)*at));
        } else {
            buffer_char(&out, *at);
            class = *at == '[' ? at : NULL;
        }
    }
    return json_pack("{ss ss}", "title", shapes[rule->shape].name, "pattern", out.data);
}

static void describe_identity(json_t *schema)
{
    json_t *refused = json_array();
    for (size_t i = 0; i < COUNT(rules); i++)
        json_array_append_new(refused, rule_schema(&rules[i]));
    json_object_set_new(schema, "not", json_pack("{ss so}", "type", "string", "anyOf", refused));
}

#define EDGE "[^" PATTERN_CONTROLS PATTERN_SPACES "]"

const struct field_type field_identity = {
    "string",
    read_identity,
    .name = "Identity",
    .about = "Names one record for as long as the account lives, and must pass the identity guard. "
             "At most 255 bytes. An integer counts as its digits, so write it without a fraction "
             "or an exponent.",
    .pattern = "^" EDGE "([^" PATTERN_CONTROLS "]*" EDGE ")?$",
    .keywords = "{'type':['string','integer'],"
                "'minimum':-9007199254740991,'maximum':9007199254740991}",
    .describe = describe_identity,
    .max = IDENTIFIER_LIMIT,
};

static void describe_shape(json_t *schema)
{
    json_t *names = json_array();
    for (enum shape shape = 0; shape < SHAPE_STABLE; shape++)
        json_array_append_new(names, json_string(shapes[shape].name));
    json_object_set_new(schema, "enum", names);
}

const struct field_type field_shape = {"string", .name = "Shape", .describe = describe_shape};
