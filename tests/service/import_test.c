#include "support/harness.h"

SERVICE_SUITE(import);

#define BERLIN "?timeZone=Europe/Berlin"
#define IMPORT(query, text) HTTP("POST", text_of("/import%s", query), .raw = (text))
#define SAMPLE(name) fixture("imports/" name ".csv")
#define EXPECT_COUNTS(answer, counts) EXPECT(answer, 200, "{'data':{'counts':%s}}", counts)
#define EXPECT_DOSES(list) EXPECT(GET("/intakes"), 200, "{'data':{'records':%s}}", list)

Test(import, own_layout_guards_its_ids)
{
    EXPECT(IMPORT("", SAMPLE("semel")), 200,
           "{'data':{'format':'semel','processed':5,'entries':[{'line':2,'status':'inserted'},"
           "{'status':'inserted'},{'status':'inserted'},"
           "{'line':5,'status':'skipped','shape':'lossy_number'},"
           "{'line':6,'status':'skipped','shape':'object_description'}]}}");
    EXPECT_DOSES("[{'amount':1.5},{'outcome':'skipped'},"
                 "{'source':'import:semel','externalId':'d-1001','note':'with food, as usual'}]");
    cr_assert_eq(count_of("/medications"), 2);
}

Test(import, mytherapy_exports_overlap_and_missed_gives_way)
{
    EXPECT_ISSUE(IMPORT("", SAMPLE("mytherapy")), "timeZone", "required");
    EXPECT(IMPORT(BERLIN, SAMPLE("mytherapy")), 200,
           "{'data':{'medicationsCreated':['Ramipril','Paracetamol'],'counts':{'inserted':4},"
           "'entries':[{},{'reason':'not_a_dose'},{},{},{}]}}");
    EXPECT_DOSES("[{'outcome':'taken'},{'outcome':'missed','takenAt':null},"
                 "{'outcome':'skipped'},{'takenAt':'2026-03-01T07:05:00.000Z'}]");
    EXPECT(IMPORT(BERLIN, SAMPLE("mytherapy-later")), 200,
           "{'data':{'entries':[{'status':'duplicate'},{'reason':'not_a_dose'},"
           "{'status':'duplicate'},{'status':'updated'},{'status':'duplicate'},"
           "{'status':'inserted','warnings':[{'code':'ambiguous_local_time'}]}]}}");
    EXPECT_DOSES("[{'takenAt':'2026-10-25T00:30:00.000Z'},{},{'outcome':'taken'},{},{}]");
    EXPECT_COUNTS(IMPORT(BERLIN, SAMPLE("mytherapy")), "{'duplicate':3,'stale':1}");
    EXPECT_COUNTS(IMPORT(BERLIN "&replace=true", SAMPLE("mytherapy")),
                  "{'duplicate':3,'updated':1}");
}

Test(import, medisafe_keeps_identical_rows_and_settles_its_date_order)
{
    EXPECT_COUNTS(IMPORT("?timeZone=America/New_York", SAMPLE("medisafe")),
                  "{'inserted':4,'skipped':1}");
    EXPECT_DOSES("[{'outcome':'missed'},{'takenAt':'2026-03-14T04:10:00.000Z'},"
                 "{'takenAt':'2026-03-01T13:05:00.000Z'},{}]");
}

Test(import, medtimer_quotes_nothing_and_translates_its_headers)
{
    EXPECT_COUNTS(IMPORT("", SAMPLE("medtimer")), "{'inserted':3}");
    EXPECT_DOSES("[{'note':'\\'late\\'; slept in','doseTaken':'50 \\u00b5g'},"
                 "{'outcome':'missed'},{'takenAt':'2026-03-01T07:02:11.000Z'}]");
    EXPECT(IMPORT("", "Erinnert;Name;Dosis;Genommen;Tags;Intervall;Notizen;Erinnert (ISO "
                      "8601);Genommen (ISO 8601)\n-;B;1;;;0:00;\"one\n"
                      "two;2026-04-01T07:00:00Z;\n-;B;1;;;0:00;three\";2026-04-02T07:00:00Z;\n"),
           200,
           "{'data':{'format':'medtimer','entries':[{'line':2,'status':'inserted'},"
           "{'line':4,'status':'inserted'}]}}");
    EXPECT_DOSES("[{'note':'three\\''},{'note':'\\'one\\ntwo'},{},{},{}]");
}

Test(import, health_auto_export_has_several_words_for_missed)
{
    EXPECT_COUNTS(IMPORT("", text_of("%s2026-03-04 08:00:00 -0800,,A,,,,,Snoozed\n"
                                     "2026-03-05 08:00:00 -0800,,A,,,,,Not Logged\n"
                                     "2026-03-06 08:00:00 -0800,,A,,,,,Notification Not Sent\n",
                                     SAMPLE("health-auto-export"))),
                  "{'inserted':6}");
    EXPECT_DOSES("[{'outcome':'missed'},{'outcome':'missed'},{'outcome':'missed'},"
                 "{'outcome':'missed'},{'outcome':'skipped'},"
                 "{'takenAt':'2026-03-01T16:03:00.000Z'}]");
}

Test(import, no_file_adds_anything_twice_or_twice_at_once)
{
    const char *const files[] = {SAMPLE("semel"), SAMPLE("mytherapy"), SAMPLE("medisafe"),
                                 SAMPLE("medtimer"), SAMPLE("health-auto-export")};
    for (size_t i = 0; i < COUNT(files); i++) {
        const struct request request = {"POST", "/import" BERLIN, .raw = files[i]};
        const struct answer **answers = at_once((const struct request[]){request, request}, 2);
        cr_assert_eq(integer_at(answers[0], "/data/counts/inserted") *
                         integer_at(answers[1], "/data/counts/inserted"),
                     0);
        EXPECT_COUNTS(http(request), "{'inserted':0,'conflict':0}");
    }
    cr_assert_eq(count_of("/intakes"), 17);
}

Test(import, file_as_a_spreadsheet_saves_it_is_the_same_file)
{
    EXPECT_COUNTS(IMPORT(BERLIN, "medication,takenAt,amount\nZo\xc3\xab,2026-03-14 08:00,1.5\n"),
                  "{'inserted':1}");
    EXPECT(IMPORT(BERLIN,
                  "\xef\xbb\xbfMy \"doses;;\r\n\r\n Amount ;TAKEN AT;Extra;Medication\r\n;;;\r\n"
                  "1,5;14.03.2026 08:00;\"a\r\nb\";ZOE\xcc\x88\r\n \r\nx;;;B\r\n"),
           200,
           "{'data':{'entries':[{'line':5,'status':'duplicate'},"
           "{'line':8,'status':'skipped','reason':'invalid'}]}}");
    const char *latin = "medication\ttakenAt\tamount\rZo\xeb\t3/14/26 8:00 AM\t1.50";
    EXPECT_HAS(EXPECT_ISSUE(IMPORT(BERLIN, latin), "charset", "wrong_charset")->body, "Line 2 ");
    EXPECT_COUNTS(HTTP("POST", "/import" BERLIN, .raw = latin,
                       .header = "Content-Type: text/csv; charset=\"windows-1252\""),
                  "{'duplicate':1}");
    cr_assert_eq(count_of("/medications"), 1);
}

Test(import, nothing_is_guessed)
{
    const char *file = "medication,takenAt\nA,1/3/2026 08:00\n";
    EXPECT_ISSUE(IMPORT(BERLIN, file), "dateOrder", "required");
    EXPECT_ISSUE(IMPORT("?dateOrder=dmy&timeZone=CET", file), "timeZone", "unknown_time_zone");
    EXPECT_ISSUE(IMPORT("?dateOrder=dmy&timeZone=Mars/Base3", file), "timeZone",
                 "unknown_time_zone");
    EXPECT_ISSUE(IMPORT(BERLIN, "medication,takenAt\nA,13/3/2026 08:00\nA,3/13/2026 08:00\n"),
                 "dateOrder", "conflicting_date_order");
    EXPECT_ISSUE(IMPORT("", "PK\x03\x04"), "", "workbook");
    EXPECT_ISSUE(IMPORT("", "a,b\n1,2\n"), "format", "unknown_layout");
    EXPECT_HAS(
        EXPECT_ISSUE(IMPORT("", "medication,takenAt\n\nA,\"2026\nB,x\n"), "", "broken_quotes")
            ->body,
        "line 3");
    EXPECT(IMPORT(BERLIN, "medication,takenAt,amount\nA,2026-03-01 08:00,\"1,000\"\n"
                          "A,2026-03-01 09:00,1,5\nA,2026-03-29 02:30,1\nA,2026-03-30 08:00"),
           200,
           "{'data':{'entries':[{'issues':[{'code':'ambiguous_number'}]},"
           "{'issues':[{'code':'too_many_cells'}]},{'warnings':[{'code':'ambiguous_local_time'}]},"
           "{'issues':[{'code':'too_few_cells'}]}]}}");
    EXPECT_DOSES("[{'takenAt':'2026-03-29T01:30:00.000Z'}]");
}

Test(import, dry_run_writes_nothing_and_replace_mends_a_wrong_zone)
{
    EXPECT_COUNTS(IMPORT(BERLIN "&dryRun=true", SAMPLE("mytherapy")), "{'inserted':4}");
    EXPECT(GET("/changes"), 200, "{'data':{'changes':[]}}");
    EXPECT_COUNTS(IMPORT("?timeZone=UTC", SAMPLE("mytherapy")), "{'inserted':4}");
    EXPECT_COUNTS(IMPORT(BERLIN, SAMPLE("mytherapy")), "{'conflict':4}");
    EXPECT_COUNTS(IMPORT(BERLIN "&replace=true", SAMPLE("mytherapy")), "{'updated':4}");
    EXPECT_DOSES("[{},{},{},{'takenAt':'2026-03-01T07:05:00.000Z'}]");
}

Test(import, interrupted_import_leaves_nothing_and_a_retry_completes_it)
{
    use_private_site();
    const char *file =
        text_of("medication,takenAt\n%s", repeated("A,2026-03-01T08:00:00Z\n", 1200));
    sql("ALTER TABLE record ADD CONSTRAINT trap CHECK (born <> 1100)");
    EXPECT_ERROR(IMPORT("", file), 503, "unavailable");
    cr_assert_eq(count_of("/medications"), 0);
    sql("ALTER TABLE record DROP CONSTRAINT trap");
    EXPECT_COUNTS(IMPORT("", file), "{'inserted':1200}");
    EXPECT_COUNTS(IMPORT("", file), "{'duplicate':1200}");
}

Test(import, medtimer_note_that_a_spreadsheet_split_is_put_together_again)
{
    EXPECT_COUNTS(
        IMPORT(
            "",
            "Reminded,Name,Dosage,Taken,Tags,Interval,Notes,Reminded (ISO 8601),Taken (ISO 8601),\n"
            "-,A,1,,\"a, b\",0:00,,2026-03-01T07:00:00Z,2026-03-01T07:02:00Z,\n"
            "-,A,1,,\"a, b\",0:00,late, slept in,2026-03-02T07:00:00Z,\n"),
        "{'inserted':2}");
    EXPECT_DOSES("[{'outcome':'missed','note':'late; slept in'},{'outcome':'taken'}]");
}

Test(import, is_listed_until_and_after_it_is_taken_back)
{
    const char *id = text_at(
        HTTP("POST", "/import", .raw = "medication,takenAt\nA,2026-03-01T08:00:00Z\n"), "/data/id");
    EXPECT(GET("/imports"), 200, "{'data':{'imports':[{'id':'%s','written':2,'undone':false}]}}",
           id);
    EXPECT(HTTP("DELETE", text_of("/imports/%s", id)), 200, "{'data':{'removed':2,'kept':0}}");
    EXPECT(GET("/imports"), 200, "{'data':{'imports':[{'undone':true}],'cursor':null}}");
}
