/* properties_xml.c - <configuration> holds <property>, whose <name>, <value> and <final> may also
 * be its attributes. */
#include "streaming/properties.h"

#include <expat.h>

#include "base/buffer.h"
#include "stream/stream.h"

enum field { NAME, VALUE, FINAL, NO_FIELD };

struct reader {
    XML_Parser parser;
    struct mr_properties *properties;
    struct mr_buffer fields[NO_FIELD];
    enum field open;
    bool has_root, failed;
    struct mr_error *err;
};

static enum field field_named(const char *name)
{
    static const char *const names[] = {"name", "value", "final"};
    enum field field = NAME;
    while (field < NO_FIELD && strcmp(name, names[field]) != 0)
        field++;
    return field;
}

static void check(struct reader *r, int result)
{
    if (result < 0) {
        r->failed = true;
        XML_StopParser(r->parser, XML_FALSE);
    }
}

static void on_text(void *context, const char *text, int size)
{
    struct reader *r = context;
    if (r->open != NO_FIELD)
        check(r, mr_buffer_printf(&r->fields[r->open], r->err, "%.*s", size, text));
}

static void on_start(void *context, const char *element, const char **attributes)
{
    struct reader *r = context;
    const char *colon = strchr(element, ':');
    if (!r->has_root && strcmp(element, "configuration") != 0)
        check(r, mr_fail(r->err, MR_ERR_USAGE, "the outer element is not <configuration>"));
    else if (colon && strcmp(colon, ":include") == 0)
        check(r, mr_fail(r->err, MR_ERR_USAGE,
                         "XInclude is not supported; give that file a -conf of its own"));
    r->has_root = true;
    if (strcmp(element, "property") == 0) {
        for (enum field field = NAME; field < NO_FIELD; field++)
            r->fields[field].size = 0;
        for (; attributes[0]; attributes += 2) {
            r->open = field_named(attributes[0]);
            on_text(r, attributes[1], (int)strlen(attributes[1]));
        }
    }
    r->open = field_named(element);
}

static const char *trimmed(struct mr_buffer *field)
{
    static const char blanks[] = " \t\r\n";
    if (field->size == 0)
        return "";
    char *text = (char *)field->data;
    while (field->size > 0 && strchr(blanks, text[field->size - 1]))
        text[--field->size] = '\0';
    return text + strspn(text, blanks);
}

static void on_end(void *context, const char *element)
{
    struct reader *r = context;
    r->open = NO_FIELD;
    if (r->failed || strcmp(element, "property") != 0 || r->fields[VALUE].size == 0)
        return;
    const char *name = trimmed(&r->fields[NAME]);
    bool final = strcmp(trimmed(&r->fields[FINAL]), "true") == 0;
    if (*name == '\0')
        check(r, mr_fail(r->err, MR_ERR_USAGE, "a <property> has no <name>"));
    else
        check(r, mr_properties_set(r->properties, name, (const char *)r->fields[VALUE].data,
                                   final ? MR_PROPERTY_FILE_FINAL : MR_PROPERTY_FILE, r->err));
}

static int parse(struct reader *r, struct mr_stream *stream, struct mr_error *err)
{
    XML_SetUserData(r->parser, r);
    XML_SetElementHandler(r->parser, on_start, on_end);
    XML_SetCharacterDataHandler(r->parser, on_text);
    char text[4096];
    for (ssize_t got = 1; got > 0;) {
        if ((got = mr_stream_read(stream, text, sizeof text, err)) < 0)
            return -1;
        if (XML_Parse(r->parser, text, (int)got, got == 0) == XML_STATUS_OK)
            continue;
        if (!r->failed)
            mr_error_set(err, MR_ERR_USAGE, "%s", XML_ErrorString(XML_GetErrorCode(r->parser)));
        mr_error_prepend(err, "%s:%lu: ", mr_stream_info(stream).name,
                         (unsigned long)XML_GetCurrentLineNumber(r->parser));
        return -1;
    }
    return 0;
}

int mr_properties_load(struct mr_properties *properties, const char *path, struct mr_error *err)
{
    struct mr_stream *stream = mr_stream_open(path, &(struct mr_stream_config){0}, err);
    if (!stream)
        return -1;
    struct reader r = {
        .parser = XML_ParserCreate(NULL), .properties = properties, .open = NO_FIELD, .err = err};
    int result = r.parser ? parse(&r, stream, err) : mr_fail(err, MR_ERR_SYSTEM, "out of memory");
    XML_ParserFree(r.parser);
    for (enum field field = NAME; field < NO_FIELD; field++)
        mr_buffer_free(&r.fields[field]);
    mr_stream_close(stream);
    return result;
}
