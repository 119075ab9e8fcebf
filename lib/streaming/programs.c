/* programs.c - the user's commands, and the files and variables that surround them. */
#include "streaming/translation.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char *shell_quoted(struct mr_translation *t, const char *word)
{
    const char *quoted = "";
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
        quoted = mr_words_add(&t->scratch, "%s%.*s'\\''", quoted, (int)(quote - word), word);
    return mr_words_add(&t->scratch, "'%s%s'", quoted, word);
}

/* What a task must run if `program` is one of the shipped files, or else NULL. */
static const char *shipped_program(struct mr_translation *t, const char *program)
{
    for (size_t i = 0; i < t->job->files.count; i++) {
        const char *file = t->job->files.items[i], *alias = strrchr(file, '#');
        const char *link = alias ? alias + 1 : basename(file);
        if (strcmp(program, link) == 0 || strcmp(program, file) == 0)
            return mr_words_add(&t->scratch, "./%s", link);
    }
    return NULL;
}

static bool looks_like_class(const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && isupper((unsigned char)dot[1]) && strlen(dot) > 3 && !strpbrk(word, "/- ");
}

/* Hadoop has no shell: it splits at spaces, and quotes group but also end a word. */
static const char *shell_command(struct mr_translation *t, const char *text)
{
    const char *command = NULL;
    for (const char *at = text; *(at += strspn(at, " "));) {
        char quote[] = {*at == '"' || *at == '\'' ? *at++ : '\0', '\0'};
        size_t size = strcspn(at, *quote ? quote : " \"'");
        const char *word = mr_words_add(&t->scratch, "%.*s", (int)size, at);
        at += size + (*quote && at[size]);
        if (size == 0)
            continue;
        if (!command) {
            const char *shipped = shipped_program(t, word);
            if (!shipped && looks_like_class(word))
                mr_translation_refuse(t, "%s is a Java class, which cannot run here", word);
            word = shipped ? shipped : word;
        }
        command =
            mr_words_add(&t->scratch, "%s %s", command ? command : "exec", shell_quoted(t, word));
    }
    if (!command)
        mr_translation_refuse(t, "a command is empty");
    return command ? command : "";
}

const char *mr_translation_framing(struct mr_translation *t, const char *property)
{
    const char *name = t->job->io ? t->job->io : mr_translation_text(t, property, "text");
    if (strcasecmp(name, "typedbytes") == 0)
        mr_translation_refuse(t, "typedbytes is not supported; use text or rawbytes");
    if (strcasecmp(name, "rawbytes") == 0)
        return "raw";
    return strcasecmp(name, "keyonlytext") == 0 ? "key" : "text";
}

static const char *property(struct mr_translation *t, const char *stage, const char *rest)
{
    return mr_words_add(&t->scratch, "stream.%s.%s", stage, rest);
}

/* `step` is mr-run's name for it, and `stage` the name in the properties that govern it. */
static enum mr_payload add_command(struct mr_translation *t, const char *step, const char *stage,
                                   const char *text, const char *input_framing)
{
    const char *option = mr_words_add(&t->scratch, "--%s-option", step);
    const char *framing = mr_translation_framing(t, property(t, stage, "output"));
    const char *fields = mr_words_add(&t->scratch, "stream.num.%s.output.key.fields", stage);
    const char *prefix = mr_translation_text(t, "stream.stderr.reporter.prefix", NULL);
    mr_translation_add(t, "--%s=exec:%s", step, shell_command(t, text));
    mr_translation_add(t, "%s=--hadoop-quirks", option);
    mr_translation_add(t, "%s=--input-framing=%s", option, input_framing);
    mr_translation_add(t, "%s=--output-framing=%s", option, framing);
    mr_translation_add(t, "%s=--input-separator=%s", option,
                       mr_translation_text(t, property(t, stage, "input.field.separator"), "\t"));
    mr_translation_add(t, "%s=--output-separator=%s", option,
                       mr_translation_text(t, property(t, stage, "output.field.separator"), "\t"));
    mr_translation_add(t, "%s=--key-fields=%" PRIu64, option, mr_translation_count(t, fields, 1));
    if (prefix)
        mr_translation_add(t, "%s=--reporter-prefix=%s", option, prefix);
    if (!mr_translation_flag(t, "stream.non.zero.exit.is.failure", true))
        mr_translation_add(t, "%s=--accept-status=any", option);
    if (strcmp(framing, "raw") == 0)
        return MR_PAYLOAD_BYTES;
    return strcmp(framing, "key") == 0 ? MR_PAYLOAD_KEYS : MR_PAYLOAD_TEXT;
}

void mr_translate_mapper(struct mr_translation *t)
{
    const char *framing = mr_translation_framing(t, "stream.map.input");
    if (!t->has_mapper)
        return;
    if (strcmp(framing, "text") == 0 && !t->sends_keys) {
        framing = "value";
        if (t->payload == MR_PAYLOAD_OFFSETS) /* which nobody would see */
            mr_translation_add(t, "--map-option=--hadoop-records=value");
    }
    t->payload = add_command(t, "map", "map", t->job->mapper, framing);
}

void mr_translate_reducer(struct mr_translation *t)
{
    const struct mr_streaming_job *job = t->job;
    const char *framing = mr_translation_framing(t, "stream.reduce.input");
    bool commands = !(mr_is_identity(job->reducer) || mr_is_aggregate(job->reducer)) ||
                    !(mr_is_identity(job->combiner) || mr_is_aggregate(job->combiner));
    if (commands && strcmp(framing, "raw") == 0 && t->payload != MR_PAYLOAD_BYTES)
        mr_translation_refuse(t, "stream.reduce.input=rawbytes needs stream.map.output=rawbytes");

    if (mr_is_aggregate(job->reducer) || mr_is_aggregate(job->combiner))
        mr_translation_add(t, "--combine=aggregate");
    else if (mr_is_identity(job->combiner))
        mr_translation_add(t, "--combine=none");
    else
        add_command(t, "combine", "reduce", job->combiner, framing);

    if (mr_is_aggregate(job->reducer)) {
        mr_translation_add(t, "--reduce=aggregate");
        t->payload = MR_PAYLOAD_TEXT;
    } else if (!mr_is_identity(job->reducer)) {
        t->payload = add_command(t, "reduce", "reduce", job->reducer, framing);
    }
}

static void ship(struct mr_translation *t, const char *option, const struct mr_words *uris)
{
    for (size_t i = 0; i < uris->count && !t->failed; i++) {
        const char *path = mr_local_path(uris->items[i], t->err);
        t->failed = !path;
        mr_translation_add(t, "%s=%s", option, path ? path : "");
    }
}

/* Whether a -cmdenv sets the variable that the property would. */
static bool is_overridden(const struct mr_words *environment, const char *name)
{
    for (size_t i = 0; i < environment->count; i++) {
        const char *variable = environment->items[i];
        size_t at = 0;
        while (name[at] && variable[at] == (isalnum((unsigned char)name[at]) ? name[at] : '_'))
            at++;
        if (name[at] == '\0' && variable[at] == '=')
            return true;
    }
    return false;
}

static const char *absolute_uri(struct mr_translation *t, const char *uri, const char *directory)
{
    if (strncmp(uri, "file:/", 6) == 0)
        return uri;
    return uri[0] == '/' ? mr_words_add(&t->scratch, "file:%s", uri)
                         : mr_words_add(&t->scratch, "file:%s/%s", directory, uri);
}

static void define_directories(struct mr_translation *t)
{
    char *directory = getcwd(NULL, 0);
    if (!directory) {
        mr_translation_refuse(t, "cannot name the current directory");
        return;
    }
    const char *inputs = "";
    /* The kernel limits each variable to 128 KiB. */
    for (size_t i = 0; i < t->job->inputs.count && strlen(inputs) < 16 * MR_KIB; i++)
        inputs = mr_words_add(&t->scratch, "%s%s%s", inputs, i > 0 ? "," : "",
                              absolute_uri(t, t->job->inputs.items[i], directory));
    mr_translation_add(t, "--env=mapreduce_input_fileinputformat_inputdir=%s", inputs);
    mr_translation_add(t, "--env=mapreduce_output_fileoutputformat_outputdir=%s",
                       absolute_uri(t, t->job->output, directory));
    free(directory);
}

/* Hadoop passes stdout, stderr, syslog and the configuration; we have a log and a report. */
static const char *debug_case(struct mr_translation *t, const char *stage, const char *script)
{
    if (!script)
        script = mr_translation_text(
            t, mr_words_add(&t->scratch, "mapreduce.%s.debug.script", stage), NULL);
    return script ? mr_words_add(&t->scratch, "%s*) %s /dev/null \"$1\" \"$1\" \"$2\";; ", stage,
                                 shell_command(t, script))
                  : "";
}

void mr_translate_surroundings(struct mr_translation *t)
{
    const struct mr_streaming_job *job = t->job;
    mr_translation_add(t, "--isolate");
    ship(t, "--file", &job->files);
    ship(t, "--archive", &job->archives);
    define_directories(t);
    for (size_t i = 0; i < job->properties.count; i++) {
        const struct mr_property *p = &job->properties.items[i];
        /* mr-run knows how many maps there really are. */
        if (!is_overridden(&job->environment, p->name) &&
            strcmp(p->name, "mapreduce.job.maps") != 0)
            mr_translation_add(t, "--define=%s=%s", p->name, p->value);
    }
    for (size_t i = 0; i < job->environment.count; i++)
        mr_translation_add(t, "--env=%s", job->environment.items[i]);

    const char *map = debug_case(t, "map", job->map_debug);
    const char *reduce = debug_case(t, "reduce", job->reduce_debug);
    if (*map || *reduce)
        mr_translation_add(t, "--debug-script=debug() { case $MRKIT_TASK_ID in %s%sesac; }; debug",
                           map, reduce);
}
