# Joins the page's files into one string, which Page.cpp includes.
set(scripts dom.js format.js model.js layers.js graph.js viewport.js timeline.js chart.js
            memory.js roofline.js tables.js details.js search.js main.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.css ${scripts})

file(READ page.css style)
foreach(name ${scripts})
  file(READ ${name} text)
  string(APPEND script "${text}\n")
endforeach()
file(READ page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/report.page.inc
     CONTENT "R\"page(@page@)page\"" @ONLY)
