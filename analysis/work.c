#include "analysis/work.h"

#include <jansson.h>
#include <math.h>

/* An operator's inputs, as Kineto lists them. */
typedef struct {
    json_t *dims, *types, *values;
} inputs;

/* 0 if there is no such size. */
static double size_at(const inputs *in, size_t input, size_t axis)
{
    return json_number_value(json_array_get(json_array_get(in->dims, input), axis));
}

static size_t rank_of(const inputs *in, size_t input)
{
    return json_array_size(json_array_get(in->dims, input));
}

static double elements_from(const inputs *in, size_t input, size_t first_axis)
{
    double count = rank_of(in, input) > 0;
    for (size_t axis = first_axis; axis < rank_of(in, input); axis++)
        count *= size_at(in, input, axis);
    return count;
}

static double element_size(const inputs *in, size_t input)
{
    static const struct {
        const char *prefix;
        double bytes;
    } types[] = {{"float", 4},         {"double", 8},      {"c10::Half", 2},
                 {"c10::BFloat16", 2}, {"c10::Float8", 1}, {"signed char", 1}};

    const char *type = json_string_value(json_array_get(in->types, input));
    for (size_t i = 0; type && i < G_N_ELEMENTS(types); i++)
        if (g_str_has_prefix(type, types[i].prefix))
            return types[i].bytes;
    return 0;
}

/* Of inputs `a` and the next; any before them is added to the product. */
static tl_work product_work(const inputs *in, size_t a)
{
    size_t rank = rank_of(in, a);
    if (rank < 2 || rank != rank_of(in, a + 1))
        return (tl_work){0};

    double left = elements_from(in, a, 0), columns = size_at(in, a + 1, rank - 1);
    double inner = size_at(in, a, rank - 1), output = inner > 0 ? left / inner * columns : 0;
    double moved =
        left + elements_from(in, a + 1, 0) + output + (a > 0 ? elements_from(in, 0, 0) : 0);
    return (tl_work){2 * left * columns, moved * element_size(in, a)};
}

/* Element `index` of a list that Kineto wrote as text, such as "[2, 2]"; one value serves for all.
 */
static double listed_value(const inputs *in, size_t input, size_t index)
{
    const char *text = json_string_value(json_array_get(in->values, input));
    g_auto(GStrv) items = g_strsplit(text && *text == '[' ? text + 1 : "", ",", 0);
    guint count = g_strv_length(items);
    return count > 0 ? g_ascii_strtod(items[MIN(index, count - 1)], NULL) : NAN;
}

static bool is_true(const inputs *in, size_t input)
{
    return g_strcmp0(json_string_value(json_array_get(in->values, input)), "True") == 0;
}

static tl_work convolution_work(const inputs *in)
{
    enum {
        INPUT,
        WEIGHT,
        BIAS,
        STRIDE,
        PADDING,
        DILATION,
        TRANSPOSED
    };
    double output = size_at(in, INPUT, 0) * size_at(in, WEIGHT, 0);

    for (size_t axis = 2; axis < rank_of(in, INPUT); axis++) {
        double reach = listed_value(in, DILATION, axis - 2) * (size_at(in, WEIGHT, axis) - 1) + 1;
        double room = size_at(in, INPUT, axis) + 2 * listed_value(in, PADDING, axis - 2) - reach;
        output *= floor(room / listed_value(in, STRIDE, axis - 2)) + 1;
    }
    if (!isfinite(output) || rank_of(in, INPUT) < 3 || is_true(in, TRANSPOSED))
        return (tl_work){0};

    double moved = elements_from(in, INPUT, 0) + elements_from(in, WEIGHT, 0) + output;
    return (tl_work){2 * output * elements_from(in, WEIGHT, 1), moved * element_size(in, INPUT)};
}

static tl_work convolution_backward_work(const inputs *in)
{
    enum {
        GRADIENT,
        INPUT,
        WEIGHT,
        TRANSPOSED = 7,
        WANTED = 10
    };
    const char *wanted = json_string_value(json_array_get(in->values, WANTED));
    if (!wanted || !*wanted || is_true(in, TRANSPOSED))
        return (tl_work){0};

    /* The gradient of the input, and that of the weights, each cost as much as the way forward. */
    double passes = g_str_has_prefix(wanted, "[True") + (strstr(wanted, ", True,") != NULL);
    double output = elements_from(in, GRADIENT, 0);
    double moved = output + elements_from(in, INPUT, 0) + elements_from(in, WEIGHT, 0);
    return (tl_work){passes * 2 * output * elements_from(in, WEIGHT, 1),
                     passes * moved * element_size(in, INPUT)};
}

static tl_work plain_product_work(const inputs *in)
{
    return product_work(in, 0);
}

static tl_work added_product_work(const inputs *in)
{
    return product_work(in, 1);
}

/* One level of each family only: aten::linear and aten::conv2d, say, lead to these. */
static const struct {
    const char *name;
    tl_work (*estimate)(const inputs *in);
} operators[] = {
    {"aten::mm", plain_product_work},
    {"aten::bmm", plain_product_work},
    {"aten::_scaled_mm", plain_product_work},
    {"aten::addmm", added_product_work},
    {"aten::baddbmm", added_product_work},
    {"aten::convolution", convolution_work},
    {"aten::convolution_backward", convolution_backward_work},
};

static json_t *parse_arg(const tl_catalog *catalog, const tl_span *span, const char *key)
{
    const char *text = tl_arg_text(tl_find_arg(catalog, span->args, span->n_args, key));
    return text ? json_loads(text, 0, NULL) : NULL;
}

static double stated(const tl_catalog *catalog, const tl_span *span, const char *key)
{
    const tl_event *arg = tl_find_arg(catalog, span->args, span->n_args, key);
    if (!arg || tl_event_has_text(arg))
        return 0;
    return arg->kind == TL_VALUE_UINT
               ? (double)arg->bits
               : tl_number_as_double((tl_number){arg->bits}, arg->kind == TL_VALUE_DOUBLE);
}

static double sane(double amount)
{
    return isfinite(amount) && amount > 0 ? amount : 0;
}

tl_work tl_work_of(const tl_catalog *catalog, const tl_span *span)
{
    tl_work work = {stated(catalog, span, TL_ARG_FLOPS), stated(catalog, span, TL_ARG_BYTES)};
    const char *name = tl_catalog_name(catalog, span->name);

    for (size_t i = 0; work.flops == 0 && span->n_args > 0 && i < G_N_ELEMENTS(operators); i++) {
        if (strcmp(name, operators[i].name) != 0)
            continue;
        inputs in = {parse_arg(catalog, span, "Input Dims"), parse_arg(catalog, span, "Input type"),
                     parse_arg(catalog, span, "Concrete Inputs")};
        work = operators[i].estimate(&in);
        json_decref(in.dims);
        json_decref(in.types);
        json_decref(in.values);
    }
    return (tl_work){sane(work.flops), sane(work.bytes)};
}
